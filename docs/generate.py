"""Writes the command and settings references from the code. Run it with `make docs`."""

from collections.abc import Iterable, Iterator, Sequence
from enum import EnumType
from pathlib import Path
from typing import Any

import typer

from sb.cli.main import app
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Finetuning, Pretraining, Rule, Training, Value

NOTICE = "<!-- `make docs` writes this page from the code. Change the help texts there, not this file. -->"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', r'\|') for cell in line)} |" for line in lines)


def shown(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | str):
        return f"`{str(value).lower() if isinstance(value, bool) else value}`"
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}".replace("e-0", "e-")


def commands(command: Any, name: str = "sb") -> Iterator[tuple[str, Any]]:
    """Those that do something, and not the groups that hold them."""
    if not hasattr(command, "commands"):
        yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}")


def is_option(parameter: Any) -> bool:
    return bool(parameter.opts[0].startswith("-"))


def spelling(parameter: Any) -> str:
    if not is_option(parameter):
        word = (parameter.metavar or parameter.name.upper()).strip("[].") + "..." * (parameter.nargs == -1)
        return word if parameter.required else f"[{word}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return flags
    kind = parameter.type_descriptor.annotation
    choices = "|".join(kind) if isinstance(kind, EnumType) else ""
    return f"{flags} {parameter.metavar or choices or ('N' if kind in (int, float) else parameter.name.upper())}"


def default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    value = getattr(parameter.default, "value", parameter.default)
    if isinstance(value, list | tuple):
        value = ",".join(value)
    return shown(value if isinstance(value, int | float) else str(value)) if value else ""


def options_table(parameters: Iterable[Any]) -> str:
    rows = [(f"`{spelling(item)}`", default(item), item.help or "") for item in parameters]
    return table(("Option", "Default", "Meaning"), rows) if rows else ""


def commands_page() -> str:
    root = typer.main.get_command(app)
    found = dict(sorted(commands(root)))
    parts = [
        "# Command reference",
        NOTICE,
        "`sb COMMAND --help` prints the same text. [Jobs](jobs.md) explains how to name a model, and the exit codes.",
        ", ".join(f"[{name.removeprefix('sb ')}](#{name.replace(' ', '-')})" for name in found),
        "These options go before the command. Every command that uses a workspace also takes `--home` after it.",
        options_table(root.params),
    ]
    for name, command in found.items():
        arguments = [spelling(item) for item in command.params if not is_option(item)]
        parts += [f"## `{name}`", " ".join(command.help.split())]
        parts += [f"Usage: `{name} {' '.join(arguments)}`"] * bool(arguments)
        parts.append(options_table(item for item in command.params if item.name != "home"))
    return "\n\n".join(filter(None, parts)) + "\n"


def accepted(rule: Rule) -> str:
    if rule.kind is bool:
        return "`true`, `false`"
    if rule.kind is str:
        return ", ".join(map(shown, rule.choices)) + ", or a plug-in's" * rule.extensible
    return f"{shown(rule.low)} to {shown(rule.high)}"


def settings_table(stage: type[Training], keys: Iterable[str]) -> str:
    rules, defaults = stage.rules(), stage.defaults()
    rows = [
        (f"`{key}`" + " †" * (not rules[key].searchable), shown(defaults[key]), accepted(rules[key]), rules[key].help)
        for key in keys
    ]
    return table(("Setting", "Default", "Values", "Meaning"), rows)


def settings_page() -> str:
    shared = [key for key, rule in Pretraining.rules().items() if Finetuning.rules().get(key) == rule]
    presets = [
        (
            f"`{name}`",
            f"`{preset.tokenizer}`",
            ", ".join(f"`{key}={shown(value).strip('`').replace(',', '')}`" for key, value in preset.settings.items()),
        )
        for name, preset in PRESETS.items()
    ]
    parts = [
        "# Settings reference",
        NOTICE,
        "`--set KEY=VALUE` fixes a setting, and a [search space](training.md#search-spaces) searches it. A setting "
        "marked † is the same for all trials of a job, so it cannot be searched.",
        "The defaults below apply unless a [preset](#presets), the [fast recipe](recipe.md), a "
        "[teacher](teachers.md#the-method), the [kind of task](tasks.md#search-spaces) or the search gives another "
        "value. `--dry-run` prints the values that a job would have. [Training](training.md#notes-on-settings) says "
        "more about some of them.",
        "## Both stages",
        settings_table(Training, shared),
    ]
    for stage in (Finetuning, Pretraining):
        parts += [f"## {stage.__name__}", settings_table(stage, (key for key in stage.rules() if key not in shared))]
    parts += ["## Presets", table(("Preset", "Tokenizer", "Pretraining settings that it changes"), presets)]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[str, str]:
    return {"commands.md": commands_page(), "settings.md": settings_page()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
