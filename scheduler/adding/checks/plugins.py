"""Copies plug-in files into a job, and checks the job's choices against what they register.

Loading one imports torch, which a job with none is spared.
"""

import tokenize
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sb.scheduler.naming import locations
from sb.search_spaces.errors import InputError, suggestion
from sb.search_spaces.settings import Pretraining, Value
from sb.search_spaces.spaces import Space, reach
from sb.search_spaces.specs import Plugin

if TYPE_CHECKING:
    from sb.trainers.plugin import OwnPreset

MAX_BYTES = 200_000  # each job's spec holds a copy
_KEYS = ("attention", "objective")


def read_plugins(paths: Sequence[str]) -> list[Plugin]:
    plugins = []
    for text in paths:
        path = locations.existing_path("--plugin", text)
        if not path.is_file() or path.suffix.lower() != ".py" or path.stat().st_size > MAX_BYTES:
            raise InputError(f"--plugin takes a .py file of at most {MAX_BYTES // 1000} kB, unlike {path}.")
        try:
            with tokenize.open(path) as file:
                plugins.append(Plugin(path.name, file.read()))
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"Cannot read the plug-in {path}. Save it as UTF-8: {error}") from error
    return plugins


def own_preset(plugins: Sequence[Plugin], model: str) -> OwnPreset | None:
    if not plugins:
        return None
    from sb.trainers.plugin import load

    return load(plugins).presets.get(model.strip().lower())


def base_objective(plugins: Sequence[Plugin], name: str) -> str:
    """The built-in objective that `name` is, or extends."""
    if not plugins:
        return name
    from sb.trainers.plugin import ReplacedTokens, load

    return "rtd" if issubclass(load(plugins).objectives.get(name, object), ReplacedTokens) else "mlm"


def check_choices(
    plugins: Sequence[Plugin],
    inherited: Sequence[Plugin],
    settings: Mapping[str, Value],
    space: Space,
    model: str,
    with_teacher: bool,
) -> None:
    chosen = {key: reach(space, key, settings.get(key)) for key in _KEYS}
    if with_teacher:  # whose objective is no choice
        chosen["objective"] = ()
    known = {key: list(Pretraining.rule(key).choices) for key in _KEYS}
    if plugins:
        from sb.trainers.plugin import load

        registry = load(plugins)
        known = {"attention": list(registry.attentions), "objective": list(registry.objectives)}
    for key in _KEYS:
        for name in chosen[key]:
            if name not in known[key]:
                hint = suggestion(str(name), known[key])
                raise InputError(f"{key} cannot be {name!r}. {hint} Others come from a --plugin file.")
    for plugin in plugins[len(inherited) :]:
        _check_used(plugin, chosen, model)


def check_classes(plugins: Sequence[Plugin], settings: Mapping[str, Value], space: Space, vocabulary: int) -> None:
    from sb.trainers.plugin_check import try_step

    for attention in reach(space, "attention", settings.get("attention")):
        try_step(plugins, Pretraining.of(settings, {"attention": attention}), vocabulary)


def _check_used(plugin: Plugin, chosen: Mapping[str, Sequence[Value]], model: str) -> None:
    """A job that ignored its plug-in would pass the baseline off as the idea."""
    from sb.trainers.plugin import registered_by

    own = registered_by(plugin)
    ways = {f"--model {name}": name == model.strip().lower() for name in own.presets}
    for key, names in (("attention", own.attentions), ("objective", own.objectives)):
        ways |= {f"--set {key}={n}": n in chosen[key] for n in names}
    if not ways:
        raise InputError(f"The plug-in {plugin.name} registers no attention, objective or preset.")
    if not any(ways.values()):
        raise InputError(f"The job uses nothing of {plugin.name}. Choose {' or '.join(ways)}.")
