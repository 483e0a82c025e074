"""From an assignment to a running loop: loads what the job needs once, and builds each trial's workload."""

from collections.abc import Generator
from pathlib import Path

import torch

from sb.search_spaces.specs import FinetuneSpec
from sb.trainers.device import Hardware
from sb.trainers.jobs.finetuning import FinetuneJob
from sb.trainers.jobs.pretraining import PretrainJob
from sb.trainers.jobs.teaching import TeachingJob, copy_tokenizer
from sb.trainers.loop import Loop
from sb.trainers.messages import Assignment, Message, Progress


class TrialRunner:
    """Runs trials one after another. Those of one job share its tokenizer, data and first weights."""

    def __init__(self) -> None:
        self.loaded: tuple[Path, FinetuneJob | PretrainJob] | None = None

    def run(self, assignment: Assignment) -> Generator[Message, None, None]:
        torch.set_num_threads(assignment.threads or torch.get_num_threads())
        if self.loaded is None or self.loaded[0] != assignment.job_folder:
            self.loaded = None
            yield Progress("loading", 0, 0)
            Hardware.find().check()
            job: FinetuneJob | PretrainJob
            if isinstance(assignment.spec, FinetuneSpec):
                job = FinetuneJob(assignment.spec, assignment)
            else:
                if assignment.spec.teacher:
                    yield from copy_tokenizer(assignment.spec, assignment)
                job = (TeachingJob if assignment.spec.teacher else PretrainJob)(assignment.spec, assignment)
            yield from job.prepare(assignment)
            yield job.facts
            self.loaded = assignment.job_folder, job
        workload = yield from self.loaded[1].workload(assignment)
        workload.verdicts = assignment.verdicts
        loop = Loop(workload, assignment.alone)
        yield from loop.run(assignment.checkpoint, assignment.checkpoint_seconds, assignment.reported)
