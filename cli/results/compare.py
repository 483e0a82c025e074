"""`sb compare`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import number, show, show_json, show_table
from sb.cli.results.sheets import interval
from sb.cli.results.terminal import show_wrapped

if TYPE_CHECKING:
    from sb.store.results.comparison import Comparison

_VERDICTS = {"a": "A is better", "b": "B is better", "unclear": "too close to call", "unproven": "needs seeds"}


def compare(
    a: Annotated[
        str | None, Argument(help="A model, as --model names it, or job:N for the row that holds that search.")
    ] = None,
    b: Annotated[str | None, Argument(help="The model to compare it with.")] = None,
    study: Annotated[
        str | None, Option(metavar="NAME", help="Compare this study's variants with its first, or its A with its B.")
    ] = None,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Say by how much two models differ, and whether that is more than noise."""
    from sb.scheduler.results.compare import compare

    found = compare(open_store(home), a, b, study)
    if format is Format.json:
        show_json(list(map(asdict, found)))
        return
    for index, comparison in enumerate(found):
        if index == 0 or study:
            show(f"{'\n' * bool(index)}A: {comparison.a}\nB: {comparison.b}")
        show()
        _show(comparison)


def _show(comparison: Comparison) -> None:
    avg = comparison.avg
    lines = [
        (
            f"{task} (test)" if item.split == "test" else task,
            *(number(item.a), number(item.b), f"{item.difference:+.2f}", interval(item)),
            "{}, {}".format(*item.seeds) if item.seeds else "best",
            _VERDICTS[item.verdict],
        )
        for task, item in [*comparison.tasks.items(), *([("AVG", avg)] if len(comparison.tasks) > 1 else [])]
    ]
    headings = ("Task", "A", "B", "A - B", "95% interval", "Seeds", "Verdict")
    show_table(headings, lines, right=headings[1:-1], names=("Task",))
    show()
    size = f"{abs(avg.difference):.2f} points{' on average' * (len(comparison.tasks) > 1)}"
    ahead = "A" if avg.difference > 0 else "B"
    if avg.verdict == "unclear":
        show_wrapped(f"These runs do not tell A from B: a difference of {size} is within the noise.")
    elif avg.verdict == "unproven":
        show_wrapped(f"{ahead} leads by {size}, but without seed repeats there is no telling how much is luck.")
    else:
        show_wrapped(f"{ahead} is better by {size}, which is more than seeds and the sample of examples explain.")
    if min(comparison.pretrainings) > 1:
        show_wrapped(
            "The seeds are those of pretraining, so this is about the recipes, and not about two sets of weights."
        )
    if avg.seeds is None:
        show_wrapped(
            "Where it says best, the interval leaves out the noise of seeds. To measure that, add --seeds 5 to the "
            "commands that queued both models, and run them again."
        )
    for note in comparison.notes:
        show_wrapped(note, "- ")
