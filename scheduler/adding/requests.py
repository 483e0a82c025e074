"""What a user asks to queue. Each option is declared here, once: the commands and `Bench` are made from these."""

# ruff: noqa: RUF009  # an `Option` is a descriptor, and no shared default

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from datetime import timedelta
from inspect import getattr_static
from pathlib import Path
from typing import Any, Self, SupportsIndex

from sb.scheduler.adding.option import Option, settings_of, several, switch, text, whole, with_commas, word
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.notation.durations import read_duration
from sb.search_spaces.notation.milestones import DEFAULT_MILESTONES, read_milestones
from sb.search_spaces.recipes import read_recipe
from sb.search_spaces.settings import Finetuning, Pretraining, Training, Value
from sb.search_spaces.spaces import PACING_KEYS, Space
from sb.search_spaces.suites import METRICS
from sb.search_spaces.tasks import KIND_NAMES
from sb.store.queue.edits import MAX_TRIALS

MAX_SEEDS, MAX_FOLDS = 100, 20

Text = Option[str | None, str | None]
Place = Option[str | Path | None, str | None]
Places = Option[str | Path | Sequence[str | Path], tuple[str, ...]]
Names = Option[str | Sequence[str] | None, tuple[str, ...]]
Whole = Option[SupportsIndex, int]
Settings = Option[Mapping[str, Value] | None, dict[str, Value]]


def _trials(default: int, help: str) -> Whole:
    return Option(whole(1, MAX_TRIALS), "N", help, default=default)


def _settings(stage: type[Training], flag: str = "--set", help: str = "Fix a setting. Repeatable.") -> Settings:
    return Option(settings_of(stage), "KEY=VALUE", help, default=(), flag=flag, repeats=True)


def _names(metavar: str, help: str, flag: str = "") -> Names:
    return Option(with_commas, metavar, help, default=(), flag=flag, repeats=True)


def _milestones(flag: str, given: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(read_milestones(",".join(with_commas(flag, given)) or "none")))


def _duration(flag: str, given: object) -> timedelta:
    spans = f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given)
    return timedelta(seconds=read_duration(flag, spans))


@dataclass
class Request:
    """The options that both kinds of job take."""

    model: Places = Option(
        several(text),
        "MODEL",
        "A preset, a pretraining job's name (or NAME@STEP), job:N, a folder or a Hub id. Repeatable.",
        default=MISSING,
        repeats=True,
    )
    _: KW_ONLY
    prune: Option[bool, bool] = Option(switch, None, "Run every trial to its end.", default=True, flag="--no-prune")
    seed: Whole = Option(whole(-(2**64), 2**64), "N", "The seed that all trials' seeds come from.", default=0)
    space: Place = Option(text, "FILE", "A TOML search space, in place of the usual one.")
    plugins: Places = Option(
        several(text),
        "FILE",
        "A Python file that adds an attention, objective or preset. Repeatable.",
        default=(),
        flag="--plugin",
        repeats=True,
    )
    priority: Whole = Option(whole(-(10**9), 10**9), "N", "Jobs of higher priority run first.", default=0)

    def __post_init__(self) -> None:
        if not self.model:
            raise InputError("--model is required.")

    @classmethod
    def options(cls) -> list[Option[Any, Any]]:
        return [getattr_static(cls, item.name) for item in fields(cls)]

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Keys are the command's options, as in `text_column` or `no-prune`, or the keywords of `Bench`."""
        flags = {option.flag[2:].replace("-", "_"): option for option in cls.options()}
        known = {option.name: option for option in cls.options()} | flags
        values: dict[str, Any] = {}
        for key, given in data.items():
            if (option := known.get(name := key.lower().replace("-", "_"))) is None:
                raise unknown("option", key, flags)
            if option.name in values:
                raise InputError(f"{option.flag} is given twice, in two spellings.")
            values[option.name] = not switch(key, given) if name == f"no_{option.name}" else given
        return cls(values.pop("model", None), **values)

    def prunes(self, space: Space) -> bool:
        return self.prune and not PACING_KEYS & space.keys()


@dataclass(kw_only=True)
class PretrainRequest(Request):
    """Queue a pretraining: of a preset from random weights or from a teacher, or of any other model further."""

    name: Text = Option(text, "NAME", "What to call the result. Default: the preset's name.")
    corpus: Place = Option(
        text, "PATH|HUB_ID", "The text to train on. Default: OpenWebText, or the corpus of the job that is continued."
    )
    eval_corpus: Place = Option(
        text, "PATH", "Held-out text. Default: part of the corpus, or as in the job that is continued."
    )
    steps: Option[SupportsIndex | None, Value] = Option(
        Pretraining.rule("steps").read, "N", "The number of training steps. Default: the paper's."
    )
    budget: Option[str | timedelta | None, timedelta | None] = Option(
        _duration, "TIME", "Training time for each trial, such as 6h."
    )
    tokenizer: Place = Option(text, "PATH|HUB_ID", "The tokenizer to use. Default: the preset's.")
    teacher: Place = Option(text, "MODEL", "Make the model from this larger one, named as for --model.")
    recipe: Text = Option(
        lambda flag, given: read_recipe(text(flag, given)),
        "paper|fast",
        "The training recipe. Default: paper, or as in the job that is continued.",
    )
    milestones: Names = Option(
        _milestones,
        "MILESTONES",
        "Steps or shares at which to keep weights, or none.",
        default=(DEFAULT_MILESTONES,),
        repeats=True,
    )
    trials: Whole = _trials(1, "With more than one trial, search the learning rate.")
    probe: Text = Option(
        text, "TASK", "The task that ranks the trials of an RTD search (default: sst2), or of a student's."
    )
    eval_at: Names = Option(
        _milestones,
        "MILESTONES",
        "Finetune each of these milestones, such as 10%,25%,50%, once it is reached.",
        default=(),
        repeats=True,
    )
    eval_tasks: Names = _names("TASKS", "The tasks for --eval-at. Default: sst2,stsb.", "--eval-task")
    eval_settings: Settings = _settings(Finetuning, "--eval-set", "Fix a setting of the finetunings of --eval-at.")
    data: Place = Option(text, "DIR", "The folder with the task folders for probes. Default: the Hub.")
    settings: Settings = _settings(Pretraining)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budget and "steps" in self.fixed:
            raise InputError("Give --steps or --budget, not both.")
        for flag, given in (("--recipe", self.recipe), ("--tokenizer", self.tokenizer)):
            if self.teacher and given:
                raise InputError(f"Give --teacher or {flag}, not both: a student has its own {flag[2:]}.")
        if self.teacher and not self.budget and "steps" not in self.fixed:
            raise InputError("Say how long to learn from the teacher, with --steps or --budget, as in --budget 10m.")
        if not self.eval_at and (self.eval_tasks or self.eval_settings):
            raise InputError("--eval-task and --eval-set need --eval-at, as in --eval-at 10%,25%,50%.")
        if self.name and len(self.model) > 1:
            raise InputError(f"--name names one job, and --model asks for {len(self.model)}. Queue them one by one.")

    @property
    def fixed(self) -> dict[str, Value]:
        """`--set`, with `--steps`."""
        return Pretraining.read([*self.settings.items(), *([] if self.steps is None else [("steps", self.steps)])])


@dataclass
class FinetuneRequest(Request):
    """Queue a hyperparameter search on each task."""

    task: Names = _names(
        "TASKS",
        "Tasks, separated by commas. GLUE's are cola, sst2, mrpc, stsb, qqp, mnli, qnli and rte, or all. SuperGLUE's "
        "are boolq, cb, copa and wic, or superglue. With --data, any other name is a task of your own.",
    )
    _: KW_ONLY
    data: Place = Option(
        text, "PATH|HUB_ID", "A folder of task folders, one task's folder, or your task's file. Default: the Hub."
    )
    text_columns: Names = Option(
        several(word),
        "C",
        "Your task's text column. Give it twice for a pair.",
        default=(),
        flag="--text-column",
        repeats=True,
    )
    label_column: Text = Option(word, "C", "Your task's label column, or several 0/1 columns separated by commas.")
    kind: Text = Option(text, "KIND", f"Your task's kind: {', '.join(KIND_NAMES)}. Default: as its files show.")
    columns: Names = _names("A,B,...", "The columns of a table that has no header, such as label,text.")
    metric: Text = Option(text, "METRIC", f"Your task's score: {', '.join(METRICS)}.")
    positive: Option[str | int | None, str | None] = Option(word, "CLASS", "The class whose F1 is measured.")
    suite: Place = Option(text, "FILE", "A TOML file of tasks that share a row.")
    trials: Whole = _trials(10, "Trials for each task.")
    seeds: Whole = Option(
        whole(2, MAX_SEEDS, 0), "N", "Then run each task's winning settings on N fresh seeds.", default=0
    )
    folds: Whole = Option(
        whole(2, MAX_FOLDS, 0), "K", "Score each trial by cross-validation over train and dev.", default=0
    )
    teacher: Names = _names("job:N", "Also learn from the logits of this search's winner. Give one for each task.")
    settings: Settings = _settings(Finetuning)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds and self.teacher:
            raise InputError(
                "Give --folds or --teacher, not both: a teacher has seen the rows that a fold is scored on."
            )
        if self.suite and self.describes_task:
            raise InputError("With --suite, each task's columns and metric go in the suite's file.")

    @property
    def describes_task(self) -> bool:
        return bool(self.text_columns or self.label_column or self.columns or self.metric or self.positive or self.kind)
