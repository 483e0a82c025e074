"""What a job is. A spec has absolute paths and every default filled in, and never changes once queued."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import ClassVar

from sb.search_spaces.cost import Size
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.milestones import milestone_steps
from sb.search_spaces.settings import Finetuning, Pretraining, Value
from sb.search_spaces.spaces import Space, space_from_data
from sb.search_spaces.tasks import Suite, Task

RELEASE = "0.2.0"


@dataclass(frozen=True)
class Weights:
    """A set of pretrained weights: a pretraining job's, a folder's or the Hub's."""

    name: str  # a job's name (with its milestone), an absolute path or a Hub id
    job: int | None = None
    milestone: str | None = None
    revision: str | None = None  # the Hub's commit


@dataclass(frozen=True)
class Plugin:
    """A copy of a user's file, as it was when the job was queued."""

    name: str
    source: str


@dataclass(frozen=True)
class Reading:
    """How a task's texts suit a model, as found from a sample when the job was queued."""

    cut: float | None  # the share of the rows that are longer than `seq_len`, if they were at hand
    unknown: float  # the share of the tokens
    tokens: float  # of a mean row, once it is cut
    has_windows: bool = False  # those rows are covered by several, and not cut
    is_length_fitted: bool = False  # `seq_len` was chosen for these texts, and not by the user


@dataclass(frozen=True, kw_only=True)
class _Search:
    settings: dict[str, Value]  # those of the first trial; later ones differ in the keys of `space`
    space: Space
    seed: int
    prune: bool
    plugins: tuple[Plugin, ...] = ()  # its own, after those of the job whose weights it starts from
    # A trial is drawn from the outcomes of those that are this many or more before it, so that so many can run at once.
    lag: int = field(default=4, compare=False)
    release: str = field(default=RELEASE, compare=False)  # of the sb that queued it

    @property
    def first_params(self) -> dict[str, Value]:
        return {key: self.settings[key] for key in self.space}

    def to_json(self) -> str:
        return json.dumps(asdict(self))


@dataclass(frozen=True, kw_only=True)
class PretrainSpec(_Search):
    kind: ClassVar[str] = "pretrain"

    name: str
    preset: str | None  # None when the first weights came from outside the workspace
    start: Weights | None  # None for random weights
    corpus: str
    eval_corpus: str | None
    tokenizer: str | None  # None for that of `weights`
    budget: float | None  # seconds a trial; it replaces the `steps` setting
    milestones: list[str]
    probe: Task | None  # the task that ranks the trials of a search
    data: str | None  # where the probe's files are; None for the Hub
    recipe: str = "paper"
    own_preset: str | None = None  # a plug-in's, which varies `preset`
    base_objective: str = "mlm"  # the built-in one that its objective is, or extends
    teacher: Weights | None = None  # it then has no `start`, and the teacher's tokenizer
    teacher_size: Size | None = field(default=None, compare=False)

    @property
    def weights(self) -> Weights | None:
        """Those that it reads."""
        return self.start or self.teacher

    @property
    def origin(self) -> str | None:
        """The preset that `--model` knows it by."""
        return self.own_preset or self.preset

    @property
    def metric(self) -> str:
        return "probe_score" if self.probe else self.loss

    @property
    def loss(self) -> str:
        """The name of its held-out loss."""
        return "teacher_loss" if self.teacher else "mlm_loss"

    @property
    def sign(self) -> int:
        """The factor on scores that makes higher better."""
        return 1 if self.probe else -1

    @property
    def needs(self) -> int | None:
        return self.weights.job if self.weights else None

    @property
    def parents(self) -> set[int]:
        """All jobs whose results it reads."""
        return {self.needs} if self.needs else set()

    def trial(self, params: Mapping[str, Value]) -> Pretraining:
        return Pretraining.of(self.settings, params)

    def steps(self, facts: Facts) -> int | None:
        """The length of a trial, or None for a budget that is not calibrated yet."""
        return facts.steps if self.budget else self.trial({}).steps

    def milestone_steps(self, steps: int) -> set[int]:
        return milestone_steps(self.milestones, steps)


@dataclass(frozen=True, kw_only=True)
class FinetuneSpec(_Search):
    kind: ClassVar[str] = "finetune"
    sign: ClassVar[int] = 1

    model: Weights
    task: Task
    suite: Suite
    data: str | None  # None for the Hub
    after: int | None = None  # a search of `model`, whose winner this one starts from
    taught_by: int | None = None  # a search on the same examples, whose winner's logits are targets beside the labels
    repeats: int | None = None  # the search whose winning settings this job runs again, on fresh seeds
    reading: Reading | None = field(default=None, compare=False)  # None if the texts were not at hand
    rows: tuple[int, int] | None = field(default=None, compare=False)  # train and dev, when it was queued

    @property
    def weights(self) -> Weights:
        return self.model

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def metric(self) -> str:
        return self.task.metrics[0]

    @property
    def needs(self) -> int | None:
        return self.repeats or self.after or self.model.job

    @property
    def parents(self) -> set[int]:
        return set(filter(None, (self.repeats, self.after, self.model.job, self.taught_by)))

    def trial(self, params: Mapping[str, Value]) -> Finetuning:
        return Finetuning.of(self.settings, params)


Spec = PretrainSpec | FinetuneSpec


def spec_from_json(kind: str, text: str) -> Spec:
    """A workspace's thousands of searches mostly differ in their model alone, so the rest is decoded once."""
    before, key, after = text.partition(', "model": {')
    if not key:
        return _decode(kind, text)
    model, end = _JSON.raw_decode("{" + after)
    spec = _decode_once(kind, f'{before}, "model": null{after[end - 1 :]}')
    assert isinstance(spec, FinetuneSpec)
    return replace(spec, model=Weights(**model), settings=spec.settings.copy())


def _decode(kind: str, text: str) -> Spec:
    data = {"lag": 1, "release": "0.1.0"} | json.loads(text)  # its trials were each drawn from all before them
    if "mnli_job" in data:  # as 0.1.0 stored it
        data["after"] = data.pop("mnli_job")
    data["space"] = space_from_data(data["space"])
    data["plugins"] = tuple(Plugin(**plugin) for plugin in data["plugins"])
    for key in ("start", "model", "teacher"):
        if data.get(key):
            data[key] = Weights(**data[key])
    for key in ("probe", "task"):
        if data.get(key):
            data[key] = Task.from_data(data[key])
    if data.get("teacher_size"):
        data["teacher_size"] = Size(*data["teacher_size"])
    if data.get("rows"):
        data["rows"] = tuple(data["rows"])
    if data.get("reading"):
        data["reading"] = Reading(**data["reading"])
    # A setting that is newer than the job takes its default, which must be what the job did without it.
    data["settings"] = (Pretraining if kind == PretrainSpec.kind else Finetuning).defaults() | data["settings"]
    if kind == PretrainSpec.kind:
        return PretrainSpec(**data)
    return FinetuneSpec(**{**data, "suite": Suite(**data["suite"])})


_JSON, _decode_once = json.JSONDecoder(), lru_cache(256)(_decode)
