"""Jobs that 0.1.0 began on files that are now read otherwise. 0.1.0 made their workspace: never regenerate it."""

import numpy as np
import torch
from torch import nn

from sb.scheduler.api import Bench
from sb.scheduler.running.in_process import run_in_process
from sb.store.database import Store
from sb.store.workspace import Workspace
from sb.trainers import checkpoint
from sb.trainers.jobs.changed_words import refit_words
from sb.trainers.models.parts.tables import UsedWords
from support import restored


def test_they_finish_from_their_checkpoints_with_a_note(tmp_path):
    """`leak` loses rows and words, `names` gains a dev file, `quotes` loses its quotes. The others are now refused."""
    home = restored("0.1.0-own-tasks", tmp_path)
    store = Store(Workspace(home))
    seen, before = store.last_event(), [(job.facts.data, job.facts.rows) for job in store.jobs()]
    list(run_in_process(store))
    assert [(job.state, job.error) for job in store.jobs()] == [("done", None)] * 6
    assert [(job.facts.data, job.facts.rows) for job in store.jobs()] == before
    steps = [event.detail["step"] for event in store.events(seen) if event.kind == "attempt"]
    assert len(steps) == 5
    assert min(steps) >= 3
    notes = {row.suite.name: " ".join(row.departures) for row in Bench(home).best() if row.source == "local"}
    assert {task for task, text in notes.items() if "changed midway" in text} == {"leak", "names", "quotes"}
    assert {task for task, text in notes.items() if "queued by sb 0.1.0" in text} == {
        "copy",
        "faults",
        "leak",
        "names",
        "quotes",
    }


def test_each_word_keeps_what_it_has_learned(tmp_path):
    torch.manual_seed(0)
    table, path = torch.randn(50, 16), tmp_path / "checkpoint"
    old, new = (UsedWords(table, np.arange(50) % step == 0) for step in (2, 3))
    rows = 0.9 * old.weight.detach() + 0.1 * nn.functional.pad(torch.randn(25, 16), (0, 0, 0, 1))
    moments = torch.arange(1.0, 27)[:, None].repeat(1, 16)
    checkpoint.save(path, {"0.weight/value": rows, "0.weight/exp_avg": moments}, {"step": 3})
    refit_words(path, nn.Sequential(new))
    tensors, values = checkpoint.read(path)
    old.weight.data = rows
    torch.testing.assert_close(tensors["0.weight/value"][:-1], old.whole().weight[::3])
    assert tensors["0.weight/exp_avg"][:-1, 0].tolist() == [
        0 if word % 2 else word // 2 + 1 for word in range(0, 50, 3)
    ]
    assert values == {"step": 3}
