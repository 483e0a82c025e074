"""Tasks as data, the eight of the benchmark, and four of SuperGLUE's."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from sb.search_spaces.errors import unknown

GLUE_ON_HUB, SUPERGLUE_ON_HUB = "nyu-mll/glue", "aps/super_glue"
KIND_NAMES = ("classes", "scores", "tokens", "multilabel", "qa", "choice")
TEST = "test_"  # before the name of a metric or an array that is of the test set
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
    offset: float = 0.0  # also the number of a choice's first option
    rows: tuple[int, int] | None = None  # the official train and dev counts
    first_epochs: int = 3
    symmetric: bool = False  # `both_orders` applies
    bare_columns: tuple[str, ...] = ()  # the columns of a file that ships with no header
    tokens: int = 32  # of a mean example, for estimates of time
    own: bool = False  # a user's, described from its training file
    positive: int = 1  # of two classes, the one whose F1 is measured
    kind: str = ""  # by default classes if it has labels, and otherwise scores
    has_test: bool = False  # its test split had labels when the job was queued
    folds: int = 0  # it is scored by cross-validation over its train and dev rows
    links_pairs: bool = True  # where sb divides its rows, pairs that share a text stay on one side
    marks: tuple[str, ...] = ()  # for each text, the columns with the start and the end of a word to mark in it
    options: tuple[str, ...] = ()  # of a choice: the column that lists them, or one for each
    # Several labels are a column of flags for each, a list of flags, a list of names, or names with a separator.
    has_flag_columns: bool = False
    has_flag_lists: bool = False
    separator: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.kind or ("classes" if self.labels else "scores"))

    @property
    def in_paper(self) -> bool:
        return not self.own and self.name in TASKS

    @property
    def hub_id(self) -> str:
        return SUPERGLUE_ON_HUB if self.name in SUPERGLUE.titles else GLUE_ON_HUB

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.labels)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Of a spec's JSON."""
        values: dict[str, Any] = {key: tuple(value) if type(value) is list else value for key, value in data.items()}
        values["texts"] = tuple(map(tuple, data["texts"]))
        # A search of 0.1.0 goes on with the dev set that it began with.
        values.setdefault("links_pairs", not (data.get("own") and len(data["texts"]) == 2))
        return cls(**values)


@dataclass(frozen=True)
class Suite:
    """The tasks whose scores make one leaderboard row."""

    name: str
    titles: dict[str, str]  # task name to heading, in column order

    @property
    def title(self) -> str:
        return "GLUE" if self.is_glue else "SuperGLUE" if self == SUPERGLUE else self.name

    @property
    def is_glue(self) -> bool:
        """All of its tasks, or those that a table shows. No suite of a user's has this name."""
        return self.name == GLUE.name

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
_NO_AND_YES = ("false", "true")
_SUPER = (
    Task(
        "boolq",
        "BoolQ",
        (("question",), ("passage",)),
        _NO_AND_YES,
        label_columns=("label", "answer"),
        rows=(9_427, 3_270),
        tokens=135,
    ),
    Task(
        "cb",
        "CB",
        (_FIRST, _SECOND),
        ("entailment", "contradiction", "neutral"),
        ("accuracy", "macro_f1"),
        rows=(250, 56),
        tokens=85,
    ),
    Task(
        "copa",
        "COPA",
        (("premise",), ("question",)),
        ("0", "1"),
        rows=(400, 100),
        tokens=50,
        kind="choice",
        options=("choice1", "choice2"),
    ),
    Task(
        "wic",
        "WiC",
        (_FIRST, _SECOND),
        _NO_AND_YES,
        rows=(5_428, 638),
        tokens=27,
        marks=("start1", "end1", "start2", "end2"),
    ),
)
SUPERGLUE = Suite("superglue", {task.name: task.title for task in _SUPER})
KNOWN_TASKS = TASKS | {task.name: task for task in _SUPER}


def spellings(task: Task) -> set[str]:
    return {plain(task.name), plain(task.title)}


def find_task(text: str) -> Task:
    for task in KNOWN_TASKS.values():
        if plain(text) in spellings(task):
            return task
    raise unknown("task", text.strip(), KNOWN_TASKS)


def find_tasks(text: str) -> list[Task]:
    """The tasks of `--task`: `all` for GLUE's, `superglue`, or names between commas."""
    if plain(text) == SUPERGLUE.name:
        return list(_SUPER)
    if plain(text) == "all":
        return list(TASKS.values())
    return list(dict.fromkeys(find_task(name) for name in text.strip(", ").split(",")))
