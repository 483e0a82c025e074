"""`sb logs` and `sb show`: what has happened to a job."""

import json
import sys
import time
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from typer import Argument, Option

from sb.cli.layout import wrap
from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import WIDTH, printable, prose, show, show_json, show_table, width_of
from sb.cli.progress.curve import curve
from sb.cli.progress.phrases import event_line, outlook, positions
from sb.cli.progress.status import status_fields
from sb.scheduler.adding.forecast import forecast
from sb.search_spaces.errors import InputError
from sb.store.queue.summaries import summarise
from sb.store.records import Event
from sb.store.results.provenance import Seen, steps_reached, text_seen

_FOLLOW_SECONDS = 0.25


def logs(
    job: Annotated[int | None, Argument(help="Only this job's.")] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Print new lines as they come, until Ctrl-C.")] = False,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Print what has happened. That is starts, results, notices, and failures with the worker's last output."""
    store = open_store(home)
    only, seen = None if job is None else store.job(job).id, 0
    if format is Format.json:
        if follow:
            raise InputError("A JSON list has an end, so --format json cannot go with --follow.")
        show_json(list(map(asdict, store.events(job=only))))
        return
    while True:
        for event, owner in store.news(seen, only):
            seen, lines = event.id, [prose(f"{_clock(event)} {event_line(event, owner)}", sys.stdout, "    ")]
            lines += [printable(f"    | {line}") for line in event.detail.get("log", "").splitlines()]
            print("\n".join(lines), flush=follow)
        if not follow:
            return
        time.sleep(_FOLLOW_SECONDS)


def show_job(
    job: Annotated[int, Argument(help="The job's number.")],
    trial: Annotated[
        int | None, Option(metavar="N", help="Whose loss to draw. Default: the unfinished trial, or the winner.")
    ] = None,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Show one job in full. That is its resolved spec, its attempts with their versions, and a loss curve."""
    store = open_store(home)
    found, trials = store.job(job), store.trials(store.job(job).id)
    summary = next(item for item in summarise(store) if item.job.id == job)
    if trial is not None and not 0 <= trial < len(trials):
        raise InputError(f"Job {job} has no trial {trial}. `sb trials {job}` lists those it has.")
    drawn = trials[trial] if trial is not None else summary.live or store.winner(found) or next(reversed(trials), None)
    losses, events = store.losses(drawn) if drawn else [], store.events(job=job)
    attempts = [event for event in events if event.kind == "attempt"]
    notices = [event for event in events if event.kind in ("notice", "crash")]
    spec = json.loads(found.spec_json)
    seen = text_seen(found, drawn, steps_reached(store, found, drawn)) if drawn and not found.task else Seen()
    if format is Format.json:
        lists = {
            name: [{"at": event.at, "trial": event.trial, **event.detail} for event in members]
            for name, members in (("attempts", attempts), ("notices", notices))
        }
        loss = drawn and {"trial": drawn.number, "points": losses}
        fields = {"spec": spec, "facts": found.facts.known(), "tokens_seen": seen.tokens, "passes": seen.passes}
        show_json(status_fields(summary, forecast(store, [summary])) | fields | lists | {"loss": loss})
        return
    show(f"Job {job}: {found.title}, {summary.state}")
    show("; ".join(filter(None, (outlook(summary), *positions(summary), summary.reason))))
    if drawn and seen.tokens is not None:
        passes = "" if seen.passes is None else f", in {seen.passes:.3g} passes over the corpus"
        show(f"Trial {drawn.number} has seen {seen.tokens:,} tokens{passes}.")
    spec["plugins"] = [plugin.name for plugin in found.spec.plugins]  # their code is in the JSON
    for heading, values in (("Spec", spec), ("Found at its start", found.facts.known())):
        if values:
            show(f"\n{heading}")
            for key, value in values.items():
                show(_paragraph(f"{key}: {_words(value, inner=False)}"))
    if attempts:
        _show_attempts(attempts)
    if notices:
        show("\nNotices")
        for event in notices:
            show(f"{_clock(event)} {event_line(event, found)}")
    if drawn and losses:
        show(f"\nTraining loss of trial {drawn.number}\n{curve(losses)}")


def _show_attempts(attempts: list[Event]) -> None:
    keys = ("step", "device", "precision", "threads")
    show()
    rows = [(_clock(event), event.trial, *map(event.detail.get, keys)) for event in attempts]
    show_table(("Attempt", "Trial", "From step", "Device", "Precision", "Threads"), rows, right=("From step",), keys=2)
    before = None
    for event in attempts:
        if (versions := event.detail.get("versions")) != before:
            show(f"\nVersions from {_clock(event)}\n{_paragraph(_words(before := versions, inner=False))}")


def _words(value: Any, inner: bool = True) -> str:
    if isinstance(value, dict):
        text = " ".join(f"{key}={_words(item)}" for key, item in value.items() if item is not None)
        return f"({text})" if inner else text or "none"
    if isinstance(value, list):
        return ", ".join(map(_words, value)) or "none"
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value)


def _paragraph(text: str) -> str:
    return "\n".join(wrap(f"  {text}", width_of(sys.stdout) or WIDTH, "      "))


def _clock(event: Event) -> str:
    return f"{datetime.fromisoformat(event.at).astimezone():%Y-%m-%d %H:%M:%S}"
