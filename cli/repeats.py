"""Refuses an option that is given twice and takes one value. The parser alone would keep the last, with no word."""

from collections import Counter
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperGroup


def _check(command: TyperCommand | TyperGroup, context: Any, words: list[str]) -> None:
    *_, given = command.make_parser(context).parse_args(list(words))
    for option, count in Counter(given).items():
        if count > 1 and not option.multiple and not context.resilient_parsing:
            context.fail(f"{option.opts[0]} is given {count} times, and takes one value.")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _check(self, ctx, args)
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _check(self, ctx, args)
        return super().parse_args(ctx, args)


def refuse_repeats(app: Typer) -> None:
    """In each command that `app` has by now, however deep."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        assert group.typer_instance
        refuse_repeats(group.typer_instance)
