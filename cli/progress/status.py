"""`sb status`."""

from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import duration, number, show, show_json, show_table
from sb.cli.progress.phrases import positions
from sb.cli.queue.edit import NO_JOBS, job_fields
from sb.store.database import Store
from sb.store.queue.control import control
from sb.store.queue.summaries import Summary, summarise


def status(format: FormatOption = Format.table, home: Home = None) -> None:
    """Show how far each job is, and why any is waiting or has failed."""
    store = open_store(home)
    summaries = summarise(store)
    if format is Format.json:
        show_json([status_fields(item) for item in summaries])
        return
    show(f"Workspace {store.workspace.root}: {_runner(store)}.")
    if not summaries:
        show(NO_JOBS)
        return
    rows = [
        (
            item.job.id,
            item.job.title,
            item.state,
            f"{item.tally.ended}/{item.job.trials}",
            number(item.tally.best(item.job)),
            None if (left := item.seconds_left) is None else duration(left),
        )
        for item in summaries
    ]
    show_table(("Job", "What", "State", "Trials", "Best", "Left"), rows, right=("Trials", "Best", "Left"))
    for item in summaries:
        for note in filter(None, (*positions(item), item.reason)):
            show(f"Job {item.job.id}: {note}")


def status_fields(item: Summary) -> dict[str, object]:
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
        "seconds_left": item.seconds_left,
        "reason": item.reason,
    }


def _runner(store: Store) -> str:
    switches = control(store)
    runner = f"`sb run` is on, as process {switches.runner_pid}" if store.workspace.has_runner() else "no runner"
    return "; ".join(filter(None, (runner, switches.pause)))
