"""Whether a search would be scored on rows that its model has learned from, by way of other searches."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from sb.search_spaces.errors import InputError, Outage
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import Task
from sb.store.database import Store
from sb.store.lineage import ancestors
from sb.trainers import hub
from sb.trainers.data.tasks.split import Split, Texts
from sb.trainers.data.tasks.split_names import split_files
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.splits import data_facts, data_fingerprint, read_task

_BY_CHANCE = 0.01  # the share of scored rows that unrelated data sets may have in common, such as "Thanks!"
_PARTLY_BY_CHANCE = 0.1  # and of those with one text in common, such as a stock caption or a one-word option


@dataclass(frozen=True)
class TaskFiles:
    task: Task
    data: str | None  # None on the Hub
    fingerprint: str | None  # of its examples, once they are settled

    @property
    def is_at_hand(self) -> bool:
        """A task on the Hub is not downloaded until its job starts."""
        return bool(self.data or self.fingerprint)

    @cached_property
    def splits(self) -> dict[str, Split] | None:
        """None if they are not at hand, or if its files no longer have them."""
        if not self.is_at_hand:
            return None
        try:
            splits = read_task(self.task, Path(self.data) if self.data else hub.task_folder(self.task), wary=False)
        except Outage:
            raise
        except InputError:
            return None
        return splits if self.fingerprint in (None, data_facts(self.task, splits).data) else None

    def has_examples_of(self, other: TaskFiles) -> bool:
        if self.fingerprint and self.fingerprint == other.fingerprint:
            return True
        if self.splits and other.splits:  # since the choice of a metric can change the fingerprint
            return data_fingerprint(self.splits) == data_fingerprint(other.splits)
        return self.data == other.data and not (self.fingerprint and other.fingerprint)

    @property
    def is_split_here(self) -> bool:
        """With no dev file, sb divides the rows, and divides them differently for other columns."""
        return self.data is not None and not self.task.folds and "dev" not in split_files(self.task, Path(self.data))

    def inputs(self, split: str) -> Iterator[Texts]:
        """In a form that tasks of any kind share. A tagged sentence is one text, so spacing cannot count."""
        assert self.splits
        kind = kind_of(self.task)
        for texts in self.splits[split].texts:
            yield tuple(sorted(text.replace(" ", "") for text in kind.identity(kind.readable(texts))))

    @property
    def meaning(self) -> object:
        """Of the numbers that stand for its labels."""
        return self.task.kind, self.task.labels, self.task.top_score, self.task.offset


def leak(store: Store, search: TaskFiles, parents: Iterable[int | None]) -> str | None:
    """What is wrong, if anything. It is asked at queueing, and again at the start, since files can change between.

    It may read large files, so call it outside a transaction.
    """
    for job in ancestors(store, filter(None, parents)):
        if not isinstance(spec := job.spec, FinetuneSpec):
            continue
        try:
            if problem := _leak(search, TaskFiles(spec.task, spec.data, job.facts.data), job.id):
                return problem
        except Outage as error:
            return f"This search's rows must be compared with those of job {job.id}, which it learns from. {error}"
    return None


def _leak(search: TaskFiles, earlier: TaskFiles, job: int) -> str | None:
    task, before = search.task, earlier.task
    is_namesake, has_folds = task.name == before.name, task.folds or before.folds
    if has_folds and (is_namesake or (search.data and search.data == earlier.data)):
        return f"Job {job} trains on rows of {before.name} that this search would be scored on, given --folds."
    if is_namesake:
        if search.has_examples_of(earlier) and search.meaning == earlier.meaning:
            return None
        return (
            f"This search learns from job {job}, which has other examples of {before.name} "
            "and so may have trained on this dev set."
        )
    # A benchmark's tasks follow one another as they are, though STS-B has some of MRPC's pairs.
    if not (task.own or before.own) or not (search.is_at_hand and earlier.is_at_hand):
        return None
    if not has_folds and search.has_examples_of(earlier):
        return None
    for files in (earlier, search):
        if not files.splits:
            return (
                f"This search learns from job {job}, and sb cannot tell whether that trained on this dev set: "
                f"{files.data or 'the Hub'} no longer gives the same examples of {files.task.name}. "
                "Put them back, or queue that search again."
            )
    for name, rows, wholly, partly in _overlaps(search, earlier):
        if wholly > _BY_CHANCE * rows or partly > _PARTLY_BY_CHANCE * rows:
            return (
                f"This search learns from job {job}, whose training set has {wholly + partly:,} of the {rows:,} {name} "
                f"rows of {task.name}{', in whole or in part' * bool(partly)}. "
                f"Give both tasks the same {name} rows, in a file of their own, and no --folds."
            )
    if search.data == earlier.data and search.is_split_here and set(task.texts) != set(before.texts):
        return (
            f"This search learns from job {job}, which reads other columns of {search.data} and so holds out other "
            "rows. Give both tasks the same dev rows, in a file of their own."
        )
    return None


def _overlaps(search: TaskFiles, earlier: TaskFiles) -> Iterator[tuple[str, int, int, int]]:
    """For each split that is scored: its name, its rows, those that were trained on, and those of which a text was."""
    assert search.splits
    trained = {item for texts in earlier.inputs("train") for item in (texts, *texts)}
    common = _on_both_sides(search)
    for name in sorted(search.splits.keys() - {"train"}):
        rows = list(search.inputs(name))
        rest = [texts for texts in rows if (texts[0] if len(texts) == 1 else texts) not in trained]
        partly = sum(any(text in trained and text not in common for text in texts) for texts in rest)
        yield name, len(rows), len(rows) - len(rest), partly


def _on_both_sides(files: TaskFiles) -> set[str]:
    """Texts that the task itself trains on wherever it scores them, as it does a topic. They give no row away."""
    assert files.splits
    rows, folds = files.inputs("train"), files.splits["train"].folds
    if not folds:
        return {text for texts in rows for text in texts}
    uses = Counter(text for size in folds for text in {text for texts in islice(rows, size) for text in texts})
    return {text for text, count in uses.items() if count > 1}
