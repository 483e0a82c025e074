"""`sb status`."""

from sb.cli.options import Format, FormatOption, Home, Study, open_store
from sb.cli.output import duration, number, show, show_json, show_table
from sb.cli.progress.phrases import notes, positions, task_label, time_left
from sb.cli.queue.edit import NO_JOBS, job_fields
from sb.scheduler.adding.forecast import Forecast, forecast
from sb.store.database import Store
from sb.store.queue.control import control
from sb.store.queue.summaries import Summary, summarise


def status(study: Study = None, format: FormatOption = Format.table, home: Home = None) -> None:
    """Show each job's progress and time left. It says why any is waiting or has failed."""
    store = open_store(home)
    summaries = summarise(store, study=study)
    ahead = forecast(store, summaries)
    if format is Format.json:
        show_json([status_fields(item, ahead) for item in summaries])
        return
    show(f"Workspace {store.workspace.root}: {_runner(store)}.")
    if not summaries:
        show(NO_JOBS)
        return
    rows = [
        (
            item.job.id,
            item.job.model,
            task_label(item.job),
            item.state,
            f"{item.tally.ended}/{item.job.trials}",
            number(item.tally.best(item.job)),
            _left(item, ahead),
        )
        for item in summaries
    ]
    headings = ("Job", "Model", "Task", "State", "Trials", "Best", "Left")
    show_table(headings, rows, right=headings[4:], names=("Model", "Task"))
    for item in summaries:
        for place in positions(item):
            show(f"Job {item.job.id}: {place}")
    for line in notes((item.job, item.reason) for item in summaries if item.reason):
        show(line)
    if ahead.jobs:
        legend = " ~ marks a job that has no speed of its own yet." * bool(ahead.guesses)
        show(f"The {'queue' if study is None else 'study'} has {time_left(ahead)}.{legend}")


def _left(item: Summary, ahead: Forecast) -> str | None:
    if item.job.id in ahead.guesses:
        return f"~{duration(ahead.guesses[item.job.id])}"
    return None if (left := item.seconds_left) is None else duration(left)


def status_fields(item: Summary, ahead: Forecast) -> dict[str, object]:
    live = [
        {"trial": standing.trial.number, **(standing.trial.progress or {}), "provisional": bool(standing.provisional)}
        for standing in item.unfinished
    ]
    return job_fields(item) | {
        "trials": {"wanted": item.job.trials, "started": item.tally.started, "ended": item.tally.ended},
        "metric": item.job.spec.metric,
        "best": item.tally.best(item.job),
        "progress": live[0] if live else None,
        "live": live,
        "seconds_left": ahead.guesses.get(item.job.id, item.seconds_left),
        "estimated": item.job.id in ahead.guesses,
        "reason": item.reason,
    }


def _runner(store: Store) -> str:
    switches = control(store)
    runner = f"`sb run` is on, as process {switches.runner_pid}" if store.workspace.has_runner() else "no runner"
    return "; ".join(filter(None, (runner, switches.pause)))
