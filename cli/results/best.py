"""`sb best`."""

import gc
from enum import StrEnum
from typing import Annotated

from typer import Option

from sb.cli.options import Home, Study, open_store
from sb.cli.output import printable, say, show_json
from sb.cli.results import formats
from sb.cli.results.sheets import sheets
from sb.cli.results.terminal import show_leaderboard
from sb.scheduler.results.lookup import table_rows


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


def best(
    model: Annotated[list[str] | None, Option(help="Only this model's rows. Repeatable.")] = None,
    study: Study = None,
    task: Annotated[
        list[str] | None, Option(metavar="TASKS", help="Only these tasks, separated by commas, and their average.")
    ] = None,
    stat: Annotated[
        Statistic | None,
        Option(
            case_sensitive=False,
            help="The best trial, as in the paper, or the median or mean of its seed repeats. "
            "Default: best, or mean for a study that has the repeats.",
        ),
    ] = None,
    no_paper: Annotated[bool, Option("--no-paper", help="Leave out the paper's rows.")] = False,
    details: Annotated[bool, Option("--details", help="Add parameters, device-hours and winning settings.")] = False,
    format: Annotated[Form, Option(case_sensitive=False, help="How to print the result.")] = Form.table,
    home: Home = None,
) -> None:
    """Print the leaderboard: your rows beside the paper's, or a study's table."""
    gc.set_threshold(200_000)  # with thousands of jobs, looking for cycles would take a third of the time
    tasks = [name.strip() for names in task or () for name in names.split(",") if name.strip()]
    rows = table_rows(open_store(home), model, stat.value if stat else None, study, tasks, with_paper=not no_paper)
    local = [row for row in rows if row.source == "local" and row.scores]
    alone = ", so these are the paper's rows alone" * any(row.source == "paper" for row in rows)
    if not local and stat in (None, Statistic.best):
        say(f"No finetuning trial has finished yet{alone}.")
    elif not local:
        say(f"No seed repeats have finished{alone}. `--seeds 5` on a finetuning adds some.")
    if format is Form.json:
        show_json([row.to_data() for row in rows])
    elif format is Form.table:
        show_leaderboard(rows, details)
    elif format is Form.csv:
        print(printable(formats.spreadsheet(rows, details)))
    else:
        print(
            printable("\n\n".join(map(formats.markdown if format is Form.md else formats.latex, sheets(rows, details))))
        )
