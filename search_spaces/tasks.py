"""Tasks as data, and the eight of the benchmark."""

import re
from dataclasses import dataclass
from typing import Any, Self

from sb.search_spaces.errors import unknown

GLUE_ON_HUB = "nyu-mll/glue"
CLASS_METRICS, SCORE_METRICS = ("accuracy", "f1", "macro_f1", "matthews"), ("spearman", "pearson")


@dataclass(frozen=True)
class Task:
    name: str
    title: str  # the leaderboard's heading
    texts: tuple[tuple[str, ...], ...]  # for each text, the column names that it goes by, the surest first
    labels: tuple[str, ...]  # in the Hub's order; none for regression
    metrics: tuple[str, ...] = ("accuracy",)  # the first is the score
    label_columns: tuple[str, ...] = ("label", "labels")
    top_score: float = 1.0  # regression targets run from 0 to this, once `offset` is taken off
    offset: float = 0.0
    rows: tuple[int, int] | None = None  # the official train and dev counts
    first_epochs: int = 3
    symmetric: bool = False  # `both_orders` applies
    bare_columns: tuple[str, ...] = ()  # the columns of a file that ships with no header
    tokens: int = 32  # of a mean example, for estimates of time
    own: bool = False  # a user's, described from its training file
    positive: int = 1  # of two classes, the one whose F1 is measured

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Of a spec's JSON."""
        values: dict[str, Any] = {key: tuple(value) if type(value) is list else value for key, value in data.items()}
        values["texts"] = tuple(map(tuple, data["texts"]))
        return cls(**values)


@dataclass(frozen=True)
class Suite:
    """The tasks whose scores make one leaderboard row."""

    name: str
    titles: dict[str, str]  # task name to heading, in column order

    @property
    def title(self) -> str:
        return "GLUE" if self == GLUE else self.name

    @property
    def key(self) -> tuple[str, ...]:
        """A suite that gains or loses a task has another average, so it is another suite."""
        return self.name, *sorted(self.titles)


def plain(name: str) -> str:
    """`name` without case, spaces and punctuation: `SST-2` is `sst2`, and `#1 String` is `1string`."""
    return re.sub(r"[\W_]", "", name.lower())


_ONE = (("sentence", "text", "sentence1"),)
_FIRST, _SECOND = ("sentence1", "premise", "text1", "text_a"), ("sentence2", "hypothesis", "text2", "text_b")
_ENTAILMENT = ("entailment", "not_entailment")

TASKS = {
    task.name: task
    for task in (
        Task(
            "cola",
            "CoLA",
            _ONE,
            ("unacceptable", "acceptable"),
            ("matthews", "accuracy"),
            rows=(8_551, 1_043),
            tokens=11,
            bare_columns=("source", "label", "mark", "sentence"),
        ),
        Task("sst2", "SST", _ONE, ("negative", "positive"), rows=(67_349, 872), tokens=13),
        Task(
            "mrpc",
            "MRPC",
            (("#1 String", *_FIRST), ("#2 String", *_SECOND)),
            ("not_equivalent", "equivalent"),
            ("accuracy", "f1"),
            ("Quality", "label", "labels"),
            rows=(3_668, 408),
            tokens=53,
            symmetric=True,
        ),
        Task(
            "stsb",
            "STS",
            (_FIRST, _SECOND),
            (),
            ("spearman", "pearson"),
            ("score", "label", "labels", "similarity_score"),
            top_score=5.0,
            rows=(5_749, 1_500),
            tokens=28,
            first_epochs=10,
            symmetric=True,
        ),
        Task(
            "qqp",
            "QQP",
            (("question1", *_FIRST), ("question2", *_SECOND)),
            ("not_duplicate", "duplicate"),
            ("accuracy", "f1"),
            ("is_duplicate", "label", "labels"),
            rows=(363_846, 40_430),
            tokens=29,
        ),
        Task(
            "mnli",
            "MNLI",
            (_FIRST, _SECOND),
            ("entailment", "neutral", "contradiction"),
            label_columns=("gold_label", "label", "labels"),
            rows=(392_702, 9_815),
            tokens=41,
        ),
        Task(
            "qnli",
            "QNLI",
            (("question", *_FIRST), ("sentence", *_SECOND)),
            _ENTAILMENT,
            rows=(104_743, 5_463),
            tokens=50,
        ),
        Task("rte", "RTE", (_FIRST, _SECOND), _ENTAILMENT, rows=(2_490, 277), tokens=65, first_epochs=10),
    )
}
GLUE = Suite("glue", {task.name: task.title for task in TASKS.values()})


def spellings(task: Task) -> set[str]:
    return {plain(task.name), plain(task.title)}


def find_task(text: str) -> Task:
    for task in TASKS.values():
        if plain(text) in spellings(task):
            return task
    raise unknown("task", text.strip(), TASKS)


def find_tasks(text: str) -> list[Task]:
    """The tasks of `--task`: `all`, or names between commas."""
    if plain(text) == "all":
        return list(TASKS.values())
    return list(dict.fromkeys(find_task(name) for name in text.strip(", ").split(",")))
