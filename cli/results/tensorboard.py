"""Trials' curves as TensorBoard's event files."""

import re
from datetime import datetime
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from sb.search_spaces.notation.paths import public_name
from sb.store.database import Store
from sb.store.records import Job
from sb.store.results.curves import reports, spans


def write_curves(store: Store, jobs: list[Job], folder: Path) -> None:
    """A run for each trial. Its times are spread evenly between the trial's first and last event."""
    for job in jobs:
        name = re.sub(r"[^\w@-]+", "_", f"{job.id}-{public_name(job.model)[:40]}-{(job.task or 'pretraining')[:20]}")
        curves, times = reports(store, job.id), spans(store, job.id)
        for trial in store.trials(job.id):
            if not (points := curves[trial.number]):
                continue
            start, end = (datetime.fromisoformat(at).timestamp() for at in times[trial.number])
            run = folder / name / f"trial-{trial.number}-{trial.state}"
            run.mkdir(parents=True)
            # Not a SummaryWriter, which starts a thread for each run and puts the machine's name in the file's.
            writer = RecordWriter(str(run / f"events.out.tfevents.{int(start)}.sb"))
            writer.write(Event(wall_time=start, file_version="brain.Event:2").SerializeToString())
            for point in points:
                at = start + (end - start) * point.tick / points[-1].tick
                for key, value in point.metrics.items():
                    writer.write(Event(wall_time=at, step=point.step, summary=scalar(key, value)).SerializeToString())
            writer.close()
