"""`sb best`."""

import gc
from enum import StrEnum
from typing import Annotated

from typer import Option

from sb.cli.options import Home, open_store
from sb.cli.output import say, show, show_json
from sb.cli.results import formats
from sb.cli.results.sheets import sheets
from sb.cli.results.terminal import show_leaderboard
from sb.scheduler.results.lookup import rows_of
from sb.store.results.leaderboard import beside_paper


class Form(StrEnum):
    table = "table"
    md = "md"
    latex = "latex"
    csv = "csv"
    json = "json"


class Statistic(StrEnum):
    best = "best"
    median = "median"
    mean = "mean"


StatOption = Annotated[
    Statistic, Option(case_sensitive=False, help="The best trial, as in the paper, or the median of seed repeats.")
]


def best(
    model: Annotated[list[str] | None, Option(help="Only this model's rows, beside the paper's. Repeatable.")] = None,
    stat: StatOption = Statistic.best,
    details: Annotated[bool, Option("--details", help="Add parameters, device-hours and winning settings.")] = False,
    format: Annotated[Form, Option(case_sensitive=False, help="How to print the result.")] = Form.table,
    home: Home = None,
) -> None:
    """Print the leaderboard: your rows beside the paper's."""
    gc.set_threshold(200_000)  # with thousands of jobs, looking for cycles would take a third of the time
    rows = rows_of(open_store(home), model, stat.value)
    if not rows and stat is Statistic.median:
        say(
            "No seed repeats have finished, so these are the paper's rows alone. `--seeds 5` on a finetuning adds some."
        )
    elif not rows:
        say("No finetuning trial has finished yet, so these are the paper's rows alone.")
    rows = beside_paper(rows)
    if format is Form.json:
        show_json([row.to_data() for row in rows])
    elif format is Form.csv:
        show(formats.spreadsheet(rows, details))
    elif format is Form.table:
        show_leaderboard(rows, details)
    else:
        show("\n\n".join(map(formats.markdown if format is Form.md else formats.latex, sheets(rows, details))))
