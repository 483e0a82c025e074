"""Whether a search would be scored on rows that its model has learned from, by way of other searches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import Task
from sb.store.database import Store
from sb.store.lineage import ancestors
from sb.trainers.data.tasks.split import Split, Texts
from sb.trainers.data.tasks.split_names import split_files
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.splits import data_facts, data_fingerprint, read_task

_BY_CHANCE = 0.01  # the share of scored rows that unrelated data sets may have in common, such as "Thanks!"


@dataclass(frozen=True)
class TaskFiles:
    task: Task
    data: str | None  # None on the Hub
    fingerprint: str | None  # of its examples, once they are settled

    @cached_property
    def splits(self) -> dict[str, Split] | None:
        """None if they are on the Hub, or if its files no longer have them."""
        if self.data is None:
            return None
        try:
            splits = read_task(self.task, Path(self.data), wary=False)
        except InputError:
            return None
        return splits if self.fingerprint in (None, data_facts(self.task, splits).data) else None

    def has_examples_of(self, other: TaskFiles) -> bool:
        if self.fingerprint and self.fingerprint == other.fingerprint:
            return True
        if self.splits and other.splits:  # since the choice of a metric can change the fingerprint
            return data_fingerprint(self.splits) == data_fingerprint(other.splits)
        return self.data == other.data and not (self.fingerprint and other.fingerprint)

    def has_files_of(self, other: TaskFiles) -> bool:
        if self.data is None or other.data is None:
            return False
        one, another = Path(self.data), Path(other.data)
        return one in (another, another.parent) or another == one.parent

    @property
    def is_split_here(self) -> bool:
        """With no dev file, sb divides the rows, and divides them differently for other columns."""
        return self.data is not None and not self.task.folds and "dev" not in split_files(self.task, Path(self.data))

    def inputs(self, split: str) -> list[Texts]:
        """In a form that tasks of any kind share: a tagged sentence is one text."""
        assert self.splits
        kind = kind_of(self.task)
        return [kind.identity(kind.readable(texts)) for texts in self.splits[split].texts]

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
        if problem := _leak(search, TaskFiles(spec.task, spec.data, job.facts.data), job.id):
            return problem
    return None


def _leak(search: TaskFiles, earlier: TaskFiles, job: int) -> str | None:
    task, before = search.task, earlier.task
    is_namesake, has_folds = task.name == before.name, task.folds or before.folds
    if has_folds and (is_namesake or (search.data and search.data == earlier.data)):
        return f"Job {job} trains on rows of {before.name} that this search would be scored on, given --folds."
    may_have = (
        f"This search learns from job {job}, which has other examples of {before.name} "
        "and so may have trained on this dev set."
    )
    if is_namesake:
        return None if search.has_examples_of(earlier) and search.meaning == earlier.meaning else may_have
    # A benchmark's tasks follow one another as they are, though STS-B has some of MRPC's pairs.
    if not (task.own or before.own) or (not has_folds and search.has_examples_of(earlier)):
        return None
    if not (search.splits and earlier.splits):
        return may_have if search.has_files_of(earlier) else None
    is_divided_alike = search.data == earlier.data and not (search.is_split_here or earlier.is_split_here)
    shares_rows = search.has_files_of(earlier) and not is_divided_alike
    is_known = _recogniser(earlier.inputs("train"), by_any_text=shares_rows and task.texts != before.texts)
    allowed = 0 if shares_rows else _BY_CHANCE
    for name in sorted(search.splits.keys() - {"train"}):
        rows = search.inputs(name)
        if (known := sum(map(is_known, rows))) > allowed * len(rows):
            return (
                f"This search learns from job {job}, whose training set has {known:,} of the {len(rows):,} {name} rows "
                f"of {task.name}. Give both tasks the same {name} rows, in a file of their own, and no --folds."
            )
    return None


def _recogniser(train: list[Texts], by_any_text: bool) -> Callable[[Texts], bool]:
    """Whether an input was trained on. One task may read alone a text that the other reads in a pair."""
    if by_any_text:
        known = {text for texts in train for text in texts}
        return lambda texts: not known.isdisjoint(texts)

    def halves(texts: Texts) -> list[Texts]:
        return [(text,) for text in texts] if len(texts) == 2 else []

    whole = set(map(tuple, map(sorted, train)))
    in_pairs = {half for texts in whole for half in halves(texts)}
    return lambda texts: texts in in_pairs or not whole.isdisjoint([tuple(sorted(texts)), *halves(texts)])
