"""The commands of this folder, in the order of the help page."""

from collections.abc import Callable

from sb.cli.results import best, compare, evaluate, export, predict, trials
from sb.cli.results.report import command

COMMANDS: tuple[Callable[..., None], ...] = (
    trials.trials,
    best.best,
    compare.compare,
    evaluate.evaluate,
    evaluate.errors,
    command.report,
    predict.predict,
    export.export,
)
