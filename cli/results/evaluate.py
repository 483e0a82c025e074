"""`sb eval` and `sb errors`."""

import textwrap
from typing import Annotated, Any

from typer import Option

from sb.cli.options import (
    AllColumns,
    Format,
    FormatOption,
    Home,
    Model,
    TextColumns,
    WhichJob,
    column_names,
    open_store,
)
from sb.cli.output import number, show, show_json, show_table
from sb.cli.results.terminal import show_wrapped
from sb.scheduler.naming.locations import existing_path
from sb.scheduler.results import lookup

Task = Annotated[str, Option(help="The task whose winner to use.")]
LabelColumn = Annotated[str | None, Option(metavar="C", help="The label column. Default: the task's.")]
_MATRIX_CLASSES, _CONFUSIONS = 8, 10


def evaluate(
    model: Model,
    task: Task,
    data: Annotated[str, Option(metavar="FILE", help="Labelled examples, in any form that the task takes.")],
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    columns: AllColumns = None,
    job: WhichJob = None,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Score a search's winner on another labelled file."""
    from sb.scheduler.results import evaluation
    from sb.scheduler.results.predict import Predictor

    store = open_store(home)
    search, _ = lookup.winning_search(store, lookup.rows_of(store, model), model, task, job)
    predictor, path = Predictor(store, search), existing_path("--data", data)
    split = evaluation.read_labelled(predictor, path, text_column or (), label_column, column_names(columns))
    found: dict[str, Any] = {"model": search.model, "job": search.id} | evaluation.evaluate(predictor, split)
    if format is Format.json:
        show_json(found)
        return
    show_wrapped(f"The winner of job {search.id} ({search.title}), on {len(split):,} rows of {path.name}:")
    show_table(("Metric", "Score"), [(name, number(value)) for name, value in found["metrics"].items()], ("Score",))


def errors(
    model: Model,
    task: Task,
    data: Annotated[str | None, Option(metavar="FILE", help="Labelled examples. Default: the dev set.")] = None,
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    columns: AllColumns = None,
    mistakes: Annotated[int, Option(min=0, max=50, metavar="N", help="How many mistakes to print. JSON has 50.")] = 5,
    job: WhichJob = None,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Show where a search's winner fails: by class, what it confuses, and its most confident mistakes."""
    from sb.scheduler.results import evaluation
    from sb.scheduler.results.predict import Predictor

    store, split = open_store(home), None
    search, _ = lookup.winning_search(store, lookup.rows_of(store, model), model, task, job)
    if data:
        predictor, path = Predictor(store, search), existing_path("--data", data)
        split = evaluation.read_labelled(predictor, path, text_column or (), label_column, column_names(columns))
    found: dict[str, Any] = {"model": search.model, "task": search.task, "job": search.id} | evaluation.errors(
        store, search, split
    )
    if format is Format.json:
        show_json(found)
        return
    baseline = found["baseline"]
    show_wrapped(
        f"The winner of job {search.id} ({search.title}) has {found['metric']} {number(found['score'])} on "
        f"{found['examples']:,} {'rows' if data else 'dev rows'}. The majority baseline, which always says "
        f"{baseline['answer']!r}, has {number(baseline['score'])}."
    )
    if found["classes"]:
        _show_classes(found)
    _show_mistakes(found["mistakes"][:mistakes], bool(found["classes"]))


def _show_classes(found: dict[str, Any]) -> None:
    from sb.trainers.kinds.examples.analysis import Confusions

    headings, keys = ("Class", "Precision", "Recall", "F1", "Count"), ("precision", "recall", "f1")
    lines = [(item["name"], *(number(item[key]) for key in keys), f"{item['count']:,}") for item in found["classes"]]
    show()
    show_table(headings, lines, right=headings[1:], names=("Class",))
    confusions = Confusions(found)
    if len(names := confusions.names) <= _MATRIX_CLASSES:
        show("\nConfusion matrix: true classes down, predicted ones across")
        said = [str(place) for place in range(1, len(names) + 1)]
        matrix = [(f"{n} {a}", *map("{:,}".format, confusions.line(a))) for n, a in zip(said, names, strict=True)]
        show_table(("Class", *said), matrix, right=said, names=("Class",))
    else:
        show("\nThe commonest confusions. --format json has the whole matrix")
        wrong = [(a, b, f"{count:,}") for a, b, count in confusions.commonest(_CONFUSIONS)]
        show_table(("True", "Predicted", "Count"), wrong, right=("Count",))


def _show_mistakes(mistakes: list[dict[str, Any]], has_classes: bool) -> None:
    if mistakes:
        show("\nThe most confident mistakes" if has_classes else "\nThe largest errors")
    for item in mistakes:
        sure, detail = f" ({item['confidence']:.0%} sure)" * has_classes, f": {item['detail']}" * bool(item["detail"])
        show_wrapped(f"{item['predicted']}{sure} for {item['true']}{detail}", "- ")
        for text in item["texts"]:
            show_wrapped(textwrap.shorten(text, 300, placeholder=" ..."), "    ")
