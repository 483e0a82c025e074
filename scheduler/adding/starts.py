"""The model that a job starts from, checked, and what the job takes from it: its tokenizer, settings and search."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sb.scheduler.adding.checks.checkpoints import check_model
from sb.scheduler.naming import references
from sb.search_spaces.cost import Size, student_vocabulary
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS, SEARCHES, Search, search_by_size, student_search
from sb.search_spaces.settings import MAX_POSITIONS, SHAPE_KEYS, Value
from sb.search_spaces.specs import FinetuneSpec, Plugin, PretrainSpec, Weights
from sb.store.database import Store
from sb.store.lineage import ancestors, job_weights
from sb.store.records import Job
from sb.trainers import hub
from sb.trainers.data.vocabulary import Vocabulary
from sb.trainers.models.families import FAMILIES, FAMILY_NAMES, Family
from sb.trainers.models.formats.headers import longest_input, sizes, typed_config


@dataclass(frozen=True)
class Start:
    name: str
    tokenizer: str | Weights  # a folder or a Hub id, or the model from outside that brings it
    weights: Weights | None = None  # None for a preset that is not pretrained yet
    job: Job | None = None  # the pretraining behind `weights`
    config: dict[str, Any] = field(default_factory=dict)  # of the model from outside that it is, or continues

    @property
    def parent(self) -> PretrainSpec | None:
        return self.job.spec if self.job and isinstance(self.job.spec, PretrainSpec) else None

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return self.parent.plugins if self.parent else ()

    @property
    def longest(self) -> int:
        return longest_input(self.config) if self.config else MAX_POSITIONS

    @property
    def has_papers_tokenizer(self) -> bool:
        """Those know the paper's English texts, so there is no need to fetch one to find that out."""
        return any(self.tokenizer == preset.tokenizer for preset in PRESETS.values())

    @cached_property
    def folder(self) -> Path:
        """With the tokenizer's files, and the weights of a model from outside."""
        source = self.tokenizer
        return hub.model_folder(source) if isinstance(source, Weights) else hub.tokenizer_folder(source)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.folder)

    @cached_property
    def facts(self) -> Facts:
        """Only a folder can change under its name: a Hub model has a revision, and a job's weights are written once."""
        is_folder = self.weights and self.weights.job is None and self.weights.revision is None
        return Facts(weights=hub.weights_fingerprint(self.folder) if is_folder else None)

    @property
    def awaits_vocabulary(self) -> bool:
        """It is a student that has yet to choose among its teacher's words."""
        size = self.parent.teacher_size if self.parent else None
        if size is None or student_vocabulary(size.vocabulary) == size.vocabulary:
            return False
        return student_vocabulary(self.vocabulary.size) < self.vocabulary.size

    def check_length(self, length: int) -> None:
        if length > self.longest:
            raise InputError(f"{self.name} has {self.longest} positions. Add --set seq_len={self.longest}.")


def preset_start(name: str, base: str) -> Start:
    return Start(name, PRESETS[base].tokenizer)


def find_start(store: Store, model: str, to_pretrain: bool = False) -> Start:
    """A pretraining job of the workspace, or a model from outside it."""
    if weights := references.own_weights(store, model):
        references.check_alive(store, weights)
        return _own_start(store, weights)
    weights, folder = references.outside_weights(store, model)
    start = Start(weights.name, weights, weights, config=typed_config(folder))
    if start.config.get("is_encoder_decoder"):
        raise InputError(f"{start.name} is an encoder-decoder model, and sb trains encoders.")
    if to_pretrain:
        _family(start)
    check_model(start.name, start.folder, start.vocabulary, to_pretrain)
    return start


def start_of(store: Store, weights: Weights, finetuned: Path | None = None) -> Start:
    """For weights that a job has been queued with. A winner that was `finetuned` from them has outlived their files."""
    if weights.job:
        return _own_start(store, weights)
    if finetuned:
        return Start(weights.name, str(finetuned), weights, config=typed_config(finetuned))
    return Start(weights.name, weights, weights, config=typed_config(hub.model_folder(weights)))


def _own_start(store: Store, weights: Weights) -> Start:
    """Its own files are read once it has them, since those that it came from may be gone."""
    assert weights.job
    spec = (job := store.job(weights.job)).spec
    if isinstance(spec, FinetuneSpec):  # a teacher
        return replace(start_of(store, spec.model, job_weights(store, job)), name=weights.name, weights=weights)
    if spec.start is None:
        copy = store.workspace.job(job.id) / "tokenizer"
        if copy.exists() or spec.teacher is None:
            return Start(weights.name, str(copy if copy.exists() else spec.tokenizer), weights, job)
        return Start(weights.name, start_of(store, spec.teacher).tokenizer, weights, job)
    if written := job_weights(store, job, weights.milestone):
        return Start(weights.name, str(written), weights, job, typed_config(written))
    return replace(start_of(store, spec.start), name=weights.name, weights=weights, job=job)


def _family(start: Start) -> Family:
    """Refuses one that cannot be pretrained."""
    if (name := start.config["model_type"]) not in FAMILIES:
        raise InputError(f"sb pretrains {FAMILY_NAMES}. {start.name} is a {name} model.")
    return FAMILIES[name]


def pretraining_defaults(store: Store, start: Start) -> dict[str, Value]:
    """Of a job that goes on from `start`."""
    if start.job and start.parent:
        winner = store.winner(start.job)
        settings = {**start.parent.settings, **(winner.params if winner else {}), "warmup_steps": None}
        if start.parent.teacher:  # it goes on by its preset's own objective
            kept = {key: settings[key] for key in (*SHAPE_KEYS, "seq_len", "input_form", "mask_decoder")}
            return PRESETS[str(start.parent.preset)].settings | kept
        return settings
    family, stated = _family(start), sizes(start.config)
    return {key: stated[key] for key in SHAPE_KEYS if key in stated} | {
        "architecture": family.architecture,
        "input_form": "pair" if stated.get("types", 2) > 1 else "contiguous",
        # The presets' rate is for narrow layers and random weights. Two steps at it ruin XLM-R.
        "lr": finetuning_search(store, start).first["lr"],
    }


def finetuning_search(store: Store, start: Start) -> Search:
    if spec := start.parent:
        chain = [spec, *(job.spec for job in ancestors(store, spec.parents))]
        if any(isinstance(item, PretrainSpec) and item.teacher for item in chain):  # a student, or it continues one
            return student_search(spec.trial({}).hidden)
        return SEARCHES[spec.base_objective] if spec.preset else search_by_size(spec.trial({}).hidden)
    return search_by_size(Size.of_config(start.config).hidden)
