"""Progress and events in words."""

from sb.cli.output import duration, number
from sb.search_spaces.footnotes.protocol import show_all
from sb.store.queue.summaries import Summary
from sb.store.records import WAITING, Event, Job, Standing
from sb.trainers.messages import SHRINKING, TOKENIZING, TRAINING

_UNITS = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3))


def positions(summary: Summary) -> list[str]:
    """Where each unfinished trial stands."""
    return [position(standing, summary.state == "running") for standing in summary.unfinished]


def position(standing: Standing, running: bool) -> str:
    progress, parts = standing.trial.progress or {}, [f"trial {standing.trial.number}"]
    if "step" in progress:
        parts.append(f"step {progress['step']:,}/{progress['steps']:,}")
    if not running:
        return ", ".join(parts)
    phase = progress.get("phase", "starting")
    if phase == WAITING:
        return ", ".join([*parts, "waits for earlier trials" if standing.provisional else "waits for a worker"])
    if phase == TOKENIZING:
        parts.append(f"tokenizing {progress['done'] / 1e6:,.1f}M of about {progress['total'] / 1e6:,.1f}M tokens")
    elif phase == SHRINKING and progress["total"]:
        parts.append(f"{phase}, {progress['done'] / progress['total']:.0%}")
    elif phase != TRAINING:
        parts.append(phase)
    if progress.get("loss") is not None:
        parts.append(f"loss {progress['loss']:.3f}")
    if progress.get("steps_per_second"):
        parts.append(f"{progress['steps_per_second']:.3g} steps/s")
    return ", ".join(parts)


def outlook(summary: Summary) -> str:
    job, left = summary.job, summary.seconds_left
    parts = [f"{summary.tally.ended}/{job.trials} trials ended"]
    if (best := summary.tally.best(job)) is not None:
        parts.append(f"best {number(best)}")
    if left is not None:
        parts.append(f"{duration(left)} left")
    return ", ".join(parts)


def event_line(event: Event, job: Job) -> str:
    detail = event.detail
    if event.trial is None:
        what = f"extended to {detail['trials']} trials" if event.kind == "extended" else event.kind
        what += f" to {detail['device']}" if event.kind == "moved" else ""
        return f"Job {job.id} ({job.title}): {what}. {detail.get('error', '')}".strip()
    start = f"  job {job.id}, trial {event.trial}"
    if event.kind == "attempt":
        verb = f"resumes at step {detail['step']:,}" if detail["step"] else "starts"
        return f"{start} {verb} on {detail['device']} in {detail['precision']}. {show_all(detail['params'])}".rstrip()
    if event.kind == "notice":
        return f"{start}: {detail['text']}"
    if event.kind == "crash":
        return f"{start} {detail['cause']}"
    result = detail.get("error") or f"{job.spec.metric} {number(detail.get('score'))}"
    return f"{start} {event.kind}: {result}"


def size(count: float) -> str:
    return next((f"{count / scale:.1f} {unit}" for unit, scale in _UNITS if count >= scale), f"{count:.0f} B")
