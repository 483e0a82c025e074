"""`sb trials`."""

from typing import Annotated, Any

from typer import Argument

from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import duration, number, show, show_json, show_table
from sb.search_spaces.footnotes.protocol import show_all
from sb.store.queue.summaries import summarise
from sb.store.results.curves import best_point, reports
from sb.store.results.leaderboard import USUAL_SETTINGS


def trials(
    job: Annotated[int | None, Argument(help="Only this job's.")] = None,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """List the trials, with their settings and scores."""
    store = open_store(home)
    only = None if job is None else store.job(job).id
    rows: list[dict[str, Any]] = []
    seconds = []
    for summary in summarise(store):
        spec = summary.job.spec
        usual = {key: spec.settings[key] for key in USUAL_SETTINGS if key in spec.settings}
        if only not in (None, summary.job.id):
            continue
        curves, tests = reports(store, summary.job.id), store.test_metrics(summary.job.id)
        for trial in store.trials(summary.job.id):
            best = best_point(curves[trial.number], summary.job.sign)
            waiting = trial.state == "running" and summary.state != "running"
            seconds.append(trial.seconds)
            rows.append(
                {
                    "job": trial.job,
                    "task": summary.job.task,
                    "number": trial.number,
                    "state": "interrupted" if waiting else trial.state,
                    "params": usual | trial.params,
                    "score": trial.score,
                    "metrics": trial.metrics,
                    "best": best and {"score": best.score, "step": best.step},
                    "test_metrics": tests.get(trial.number),
                    "seed": trial.seed,
                    "error": trial.error,
                }
            )
    if format is Format.json:
        show_json(rows)
    elif rows:
        table = [
            (
                row["job"],
                row["task"] or "-",
                row["number"],
                row["state"],
                number(row["score"]),
                number(row["best"] and row["best"]["score"]),
                duration(time),
                show_all(row["params"]),
            )
            for row, time in zip(rows, seconds, strict=True)
        ]
        show_table(
            ("Job", "Task", "Trial", "State", "Score", "Best", "Time", "Settings"),
            table,
            right=("Score", "Best", "Time"),
            keys=3,
            names=("Task",),
        )
    else:
        show("No trials yet. `sb run` starts them.")
