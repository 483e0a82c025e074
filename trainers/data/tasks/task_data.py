"""A task's examples as token ids, tokenized once and cached."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors.numpy import save_file
from safetensors.torch import load_file

from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.tasks import Task
from sb.trainers import hub
from sb.trainers.data.sequences import Sequences
from sb.trainers.data.tasks.task_files import data_facts, read_task
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import atomic


@dataclass(frozen=True)
class Examples:
    inputs: Sequences
    labels: NDArray[np.float64]


@dataclass(frozen=True)
class TaskData:
    task: Task
    splits: dict[str, Examples]
    facts: Facts


def load_task(
    task: Task, folder: str | None, tokenizer: Tokenizer, cache: Path, both_orders: bool = False, wary: bool = True
) -> TaskData:
    splits = read_task(task, Path(folder) if folder else hub.glue_folder(task.name), wary)
    encoded = {}
    for name, split in splits.items():
        texts, labels = split.texts, split.labels
        if name == "train" and both_orders and task.symmetric:
            texts, labels = texts + [pair[::-1] for pair in texts], labels * 2
        encoded[name] = Examples(_encode(texts, tokenizer, cache / "tasks"), np.array(labels))
    return TaskData(task, encoded, data_facts(task, splits))


def _encode(texts: list[tuple[str, ...]], tokenizer: Tokenizer, folder: Path) -> Sequences:
    path = folder / f"{fingerprint(texts, tokenizer.fingerprint, tokenizer.seq_len)}.safetensors"
    with FileLock(folder / "lock"):
        if not path.exists():
            inputs = tokenizer.encode_examples(texts)
            with atomic(path) as draft:
                save_file({"ids": inputs.ids, "types": inputs.types, "lengths": inputs.lengths}, draft)
    # torch's loader maps the file, where NumPy's would give each worker a copy.
    return Sequences(**{name: tensor.numpy() for name, tensor in load_file(path).items()})
