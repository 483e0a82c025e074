"""`sb queue add`, whose options are those that the requests declare."""

from collections.abc import Callable
from dataclasses import MISSING
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from sb.cli.options import Home, open_store
from sb.cli.queue.announce import announce
from sb.scheduler.adding.option import Option
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest, Request

DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the resolved specs, with their time and disk; queue nothing.")
]


def _parameter(option: Option[Any, Any]) -> Parameter:
    """Typer only collects the words: the request checks them, as it does for `Bench`."""
    kind: Any = list[str] | None if option.repeats else str | None
    default = Parameter.empty if option.default is MISSING else option.default or None
    if option.metavar is None:
        kind, default = bool, False
    declared = typer.Option(option.flag, metavar=option.metavar, help=option.help)
    name = option.flag[2:].replace("-", "_")
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared])


def _command(kind: type[Request]) -> Callable[..., None]:
    def add(*, dry_run: DryRun = False, home: Home = None, **options: object) -> None:
        from sb.scheduler.adding.submit import submit

        request, store = kind.from_data(options), open_store(home)
        announce(store, submit(store, request, dry_run), dry_run)

    shared = Request.options()[1:]  # all but the model, which leads the help
    options = sorted(kind.options(), key=lambda option: option in shared)
    vars(add)["__signature__"] = Signature([*map(_parameter, options), *[*signature(add).parameters.values()][:-1]])
    add.__doc__ = kind.__doc__
    return add


def study(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A study's TOML file.")],
    dry_run: DryRun = False,
    home: Home = None,
) -> None:
    """Queue a whole comparison from one file. Whatever the workspace has of it already is not added again."""
    from sb.scheduler.adding.studies.queueing import submit_study

    store = open_store(home)
    announce(store, submit_study(store, file, dry_run), dry_run)


pretrain, finetune = _command(PretrainRequest), _command(FinetuneRequest)
