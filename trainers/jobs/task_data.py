"""A task's examples as token ids, tokenized once and cached."""

from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path

from filelock import FileLock
from safetensors.numpy import save_file
from safetensors.torch import load_file

from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.tasks import Task
from sb.trainers import hub
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.split import Split
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import atomic
from sb.trainers.finetune import Examples, TaskData
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.portions import sample
from sb.trainers.kinds.examples.splits import data_facts, read_task

_ENCODING = 2  # raise it when a kind encodes its examples otherwise, or the cache would keep the old way


@dataclass(frozen=True)
class TaskLoader:
    tokenizer: Tokenizer
    cache: Path
    settings: Finetuning = field(default_factory=Finetuning)  # only those that are the same for all trials count
    seed: int = 0  # of the job, which chooses its sample of the training rows
    keeps_texts: bool = False  # of the training set too, which can be large

    def load(self, task: Task, folder: str | None, wary: bool = True) -> TaskData:
        splits = read_task(task, Path(folder) if folder else hub.task_folder(task), wary)
        facts, dev, folds = data_facts(task, splits), splits["dev"], []
        for start, stop in pairwise(accumulate(dev.folds, initial=0)):
            is_held = [start <= index < stop for index in range(len(dev))]
            fold = {"train": dev.where([not held for held in is_held]), "dev": dev.where(is_held)}
            folds.append(TaskData(task, self._encoded(task, fold), facts))
        return TaskData(task, self._encoded(task, splits), facts, folds)

    def _encoded(self, task: Task, splits: dict[str, Split]) -> dict[str, Examples]:
        train = splits["train"]
        if self.settings.train_rows:
            train = sample(kind_of(task), train, self.settings.train_rows, self.seed)
        if self.settings.both_orders and task.symmetric:
            train += Split([pair[::-1] for pair in train.texts], train.labels)
        found = {
            name: Examples(self._encode(task, s), s.texts, s.labels) for name, s in (splits | {"train": train}).items()
        }
        return found if self.keeps_texts else found | {"train": Examples(found["train"].encoded, [], [])}

    def _encode(self, task: Task, split: Split) -> Encoded:
        tokenizer, folder = self.tokenizer, self.cache / "tasks"
        made_of = _ENCODING, split.texts, split.labels, task.kind, len(task.labels), task.top_score
        path = folder / f"{fingerprint(made_of, tokenizer.fingerprint, tokenizer.seq_len)}.safetensors"
        with FileLock(folder / "lock"):
            if not path.exists():
                arrays = kind_of(task).encode(split.texts, split.labels, tokenizer).arrays()
                with atomic(path) as draft:
                    save_file(arrays, draft)
        # torch's loader maps the file, where NumPy's would give each worker a copy.
        return Encoded.of({name: tensor.numpy() for name, tensor in load_file(path).items()})
