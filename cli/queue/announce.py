"""What `sb queue add` says of the jobs that it has queued, or would."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from sb.cli.output import duration, say, show, show_json
from sb.cli.progress.phrases import size
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec
from sb.search_spaces.tasks import Task
from sb.store.database import Store
from sb.store.records import Job

if TYPE_CHECKING:
    from sb.scheduler.adding.submit import Added
    from sb.scheduler.adding.task_sources import TaskSource

_LONG_DAYS, _SHOWN_CLASSES, _LISTED_JOBS = 7, 30, 10


def explain_pretraining(jobs: list[Job], spec: PretrainSpec, task: Task, dry_run: bool) -> None:
    """One that a finetuning had to queue."""
    undo = "" if dry_run else f"run `sb queue cancel {' '.join(str(job.id) for job in jobs)}`, and "
    plugins = "".join(f" --plugin {plugin.name}" for plugin in spec.plugins)
    say(
        f"\nThis workspace has no pretrained {spec.origin}, so the paper's pretraining comes first: "
        f"{spec.trial({}).steps:,} steps on OpenWebText.\n"
        "It streams 38 GB of text, keeps about 18 GB of tokens, and took the paper days on a V100.\n"
        f"For something quicker, {undo}queue one of these instead:\n"
        f"  sb queue add pretrain --model {spec.origin}{plugins} --recipe fast --budget 6h"
        "   (then this finetuning again)\n"
        f"  sb queue add finetune --model google/electra-small-discriminator "
        f"{'...' if task.own else f'--task {task.name}'}"
    )


def describe(source: TaskSource) -> None:
    """What sb made of a task's files, so that a wrong reading shows before any training."""
    from sb.trainers.kinds import kind_of

    task, (train, dev) = source.task, source.facts.rows or (0, 0)
    rows = f"{train:,} rows in {task.folds} folds" if task.folds else f"{train:,} train and {dev:,} dev rows"
    rows += f", {source.test_rows:,} for the test" * task.has_test
    metric = (
        f"f1 of {task.labels[task.positive]}" if (task.kind, task.metrics[0]) == ("classes", "f1") else task.metrics[0]
    )
    say(f"{task.name}: {rows}, {kind_of(task).summary()}, judged by {metric}. Its kind is {task.kind}.")
    if counts := [f"{name} ({count:,})" for name, count in source.class_counts]:
        shown = counts if len(counts) <= _SHOWN_CLASSES else [*counts[: _SHOWN_CLASSES - 5], "...", *counts[-5:]]
        say(f"  Classes in training: {', '.join(shown)}.")
    if source.files.is_split_here:
        say("  It has no dev file, so a seeded split holds out a tenth: the same rows for every model and --seed.")
    for remark in source.remarks:
        say(f"  {remark}")


def announce(store: Store, added: Added, dry_run: bool) -> None:
    from sb.scheduler.adding.duplicates import Duplicate

    jobs, sources = added.jobs, added.sources
    for source in sources:
        if source.facts.rows:
            describe(source)
    for note in dict.fromkeys(added.notes):
        say(note)
    for job in jobs:
        trials = f"{job.trials} trial{'s' * (job.trials > 1)}"
        if isinstance(job, Duplicate) and (job.added_trials or job.priority_was_raised):
            changes = [f"extended by {job.added_trials} to {trials}"] * bool(job.added_trials)
            changes += [f"raised to priority {job.priority}"] * job.priority_was_raised
            verb = "would be" if dry_run else "is"
            (say if dry_run else show)(f"Job {job.id} ({job.title}) {verb} {' and '.join(changes)}.")
        elif isinstance(job, Duplicate) and added.study:
            continue
        elif isinstance(job, Duplicate):
            other = "--name or --seed" if isinstance(job.spec, PretrainSpec) else "--seed"
            same = f"job {job.id} is the same ({job.title}, {trials}, {job.state})"
            say(f"Not added again: {same}. Another {other} makes a new one.")
        elif not dry_run:
            teacher = job.spec.taught_by if isinstance(job.spec, FinetuneSpec) and not job.repeats else None
            after = f", after job {job.needs}" * bool(job.needs) + f", taught by job {teacher}" * bool(teacher)
            text = f" on {job.spec.corpus}" if isinstance(job.spec, PretrainSpec) else ""
            if isinstance(job.spec, PretrainSpec) and job.spec.teacher:
                text += f", from the teacher {job.spec.teacher.name}"
            show(f"Queued job {job.id}: {job.title}{text}, {trials}{after}.")
    if added.study and (known := sum(isinstance(job, Duplicate) for job in jobs)):
        share = "all" if known == len(jobs) else f"{known} of the"
        say(f"The workspace has {share} {len(jobs)} jobs of {added.study} already.")
    new = (replace(job, trials=job.added_trials) if isinstance(job, Duplicate) else job for job in jobs)
    _estimate(store, [job for job in new if job.trials], sources, dry_run)
    if added.implied:
        explain_pretraining(jobs, added.implied[0], sources[0].task, dry_run)


def _estimate(store: Store, jobs: list[Job], sources: Sequence[TaskSource], dry_run: bool) -> None:
    from sb.scheduler.adding.estimates import Estimator

    estimator = Estimator(store, jobs, {source.task.name: source.facts for source in sources})
    found = [(job, estimator.estimate(job)) for job in jobs]
    if dry_run:
        show_json(
            [
                {"kind": job.kind, "trials": job.trials, "estimate": asdict(cost), "spec": asdict(job.spec)}
                for job, cost in found
            ]
        )
    if not found:
        return
    for job, cost in found if dry_run or 1 < len(found) <= _LISTED_JOBS else ():
        say(f"{job.title}: roughly {duration(cost.seconds)} and up to {size(cost.disk_bytes)} of disk.")
    seconds = estimator.total(jobs)
    disk = size(estimator.disk(jobs))
    say(f"{'Nothing was queued. ' * dry_run}Roughly {duration(seconds)} in all, and up to {disk} of disk, going by:")
    for basis in dict.fromkeys(cost.basis for _, cost in found):
        say(f"  {basis}")
    if (days := seconds / 86_400) > _LONG_DAYS:
        span = f"{days / 365:.1f} years" if days > 365 else f"{days:.0f} days"
        say(f"That is very long: about {span} on this machine. Try a --budget, fewer --trials or a smaller model.")
