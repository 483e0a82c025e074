"""Progress and events in words."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from sb.cli.output import duration, number
from sb.scheduler.adding.forecast import Forecast
from sb.search_spaces.footnotes.protocol import show_all
from sb.store.queue.summaries import Summary
from sb.store.records import WAITING, Event, Job, Standing
from sb.trainers.messages import SHRINKING, TOKENIZING, TRAINING

_UNITS = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3))


def positions(summary: Summary) -> list[str]:
    """Where each unfinished trial stands."""
    return [position(standing, summary.state == "running") for standing in summary.unfinished]


def position(standing: Standing, running: bool) -> str:
    progress, name = standing.trial.progress or {}, f"trial {standing.trial.number}"
    if not running:
        return ", ".join([name, *_step(progress)])
    if progress.get("phase") == WAITING:
        cause = "waits for earlier trials" if standing.provisional else "waits for a worker"
        return ", ".join([name, *_step(progress), cause])
    return ", ".join([name, *activity(progress)])


def _step(progress: Mapping[str, Any]) -> list[str]:
    return [f"step {progress['step']:,}/{progress['steps']:,}"] if "step" in progress else []


def activity(progress: Mapping[str, Any]) -> list[str]:
    """What a trial that has a worker is doing, and how fast."""
    phase, parts = progress.get("phase", "starting"), _step(progress)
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
    return parts


def outlook(summary: Summary) -> str:
    job, left = summary.job, summary.seconds_left
    parts = [f"{summary.tally.ended}/{job.trials} trials ended"]
    if (best := summary.tally.best(job)) is not None:
        parts.append(f"best {number(best)}")
    if left is not None:
        parts.append(f"{duration(left)} left")
    return ", ".join(parts)


def time_left(ahead: Forecast) -> str:
    """Of all the jobs in the forecast, which has at least one."""
    jobs = f"{ahead.jobs:,} job{'s' * (ahead.jobs > 1)} to finish"
    if ahead.unknown == ahead.jobs:
        return jobs
    without = f", without the {ahead.unknown} that cannot be estimated" * bool(ahead.unknown)
    return f"{jobs}, in roughly {duration(ahead.seconds)}{without}"


def task_label(job: Job) -> str:
    return "pretraining" if job.task is None else job.task + " seeds" * bool(job.repeats)


def job_numbers(jobs: Iterable[Job | int]) -> str:
    """Such as `job 4`, or `jobs 1, 2, 7-9`."""
    numbers, parts = sorted(job if isinstance(job, int) else job.id for job in jobs), []
    for _, members in groupby(enumerate(numbers), key=lambda item: item[1] - item[0]):
        run = [str(number) for _, number in members]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return f"job{'s' * (len(numbers) > 1)} {', '.join(parts)}"


def notes(remarks: Iterable[tuple[Job, str]]) -> list[str]:
    """A line for each remark, which names all the jobs that it is true of."""
    jobs: dict[str, list[Job]] = {}
    for job, remark in remarks:
        jobs.setdefault(remark, []).append(job)
    return [f"{job_numbers(members).capitalize()}: {remark}" for remark, members in jobs.items()]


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
