"""Every key that `--set` can fix and a space can search, with its default and its limits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from typing import Any, ClassVar, Self, cast

from sb.search_spaces.errors import InputError, suggestion, unknown

Value = bool | int | float | str | None

MAX_POSITIONS = 512
_SWITCH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Rule:
    """What one setting accepts."""

    kind: type
    help: str
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()
    searchable: bool = True
    extensible: bool = False  # a plug-in may add choices, so they are checked once it is loaded

    def read(self, key: str, given: object) -> Value:
        """The value of `given`, typed on a command line or read from a file."""
        text = str(given).strip().lower()
        if self.kind is bool:
            if text not in _SWITCH:
                raise InputError(f"{key} must be true or false, not {given!r}.")
            return _SWITCH[text]
        if self.kind is str:
            if text not in self.choices and not self.extensible:
                raise InputError(f"{key} cannot be {given!r}. {suggestion(text, self.choices)}")
            return text
        wanted = f"{key} must be a {'whole ' if self.kind is int else ''}number from {self.low:g} to {self.high:g}"
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{wanted}, not {given!r}. Its meaning: {self.help}.")
        nearest = min(max(round(number) if self.kind is int else number, self.low), self.high)
        if nearest != number:
            raise InputError(f"{wanted}, not {given}. The nearest valid value is {nearest:g}.")
        return int(number) if self.kind is int else number


def _key[T](default: T, kind: type, help: str, *limits: float, **more: Any) -> T:
    return field(default=default, metadata={"rule": Rule(kind, help, *limits, **more)})  # type: ignore[arg-type]


def _fixed[T](default: T, kind: type, help: str, *limits: float, **more: Any) -> T:
    """A key that is the same for all trials of a job, because their data or their protocol depends on it."""
    return _key(default, kind, help, *limits, searchable=False, **more)


@dataclass(frozen=True, kw_only=True)
class Training:
    """The settings that pretraining and finetuning share."""

    WARMUP_CAP: ClassVar[float] = math.inf

    lr: float = _key(5e-4, float, "Peak learning rate", 1e-9, 1)
    batch_size: int = _key(128, int, "Sequences in one update", 1, 65_536)
    micro_batch_size: int | None = _key(None, int, "Sequences in one pass; gradients add up to the batch's", 1, 65_536)
    warmup_fraction: float = _key(0.1, float, "Share of the steps that warm up (pretraining: at most 10,000)", 0, 1)
    warmup_steps: int | None = _key(None, int, "Exact number of warm-up steps, in place of the share", 0, 1e8)
    decay_fraction: float = _key(1.0, float, "Share of the steps, at the end, in which the rate decays", 0.001, 1)
    optimizer: str = _key("adamw", str, "With muon, the layers' matrices use Muon", choices=("adamw", "muon"))
    weight_decay: float = _key(0.01, float, "Decoupled weight decay; none on biases and norms", 0, 10)
    adam_beta1: float = _key(0.9, float, "Adam's first-moment decay", 0, 0.999)
    adam_beta2: float = _key(0.999, float, "Adam's second-moment decay", 0, 0.9999)
    adam_epsilon: float = _key(1e-6, float, "Adam's epsilon", 1e-16, 1)
    bias_correction: bool = _key(True, bool, "Adam's bias correction; ELECTRA's optimizer has none")
    clip_norm: float = _key(1.0, float, "Largest gradient norm; 0 turns clipping off", 0, 1e6)
    dropout: float | None = _key(None, float, "Dropout rate; by default the model's own, 0.1 for presets", 0, 0.9)
    seq_len: int = _fixed(128, int, "Longest input in tokens", 8, MAX_POSITIONS)
    precision: str = _fixed("auto", str, "Arithmetic of the matrix products", choices=("auto", "fp32", "bf16", "fp16"))
    execution: str = _fixed(
        "auto", str, "Use of CUDA graphs and compiling", choices=("auto", "plain", "static", "compiled")
    )

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {item.name: item.metadata["rule"] for item in fields(cls)}

    @classmethod
    @cache
    def defaults(cls) -> dict[str, Value]:
        return asdict(cls())

    @classmethod
    def rule(cls, key: str) -> Rule:
        rules = cls.rules()
        if key in rules:
            return rules[key]
        if key in _USUAL_NAMES:
            raise InputError(f"Unknown setting {key!r}. Did you mean {_USUAL_NAMES[key]!r}?")
        for other in (Pretraining, Finetuning):
            if key in other.rules():
                raise InputError(f"{key!r} is a setting of {other.__name__.lower()}, not of {cls.__name__.lower()}.")
        raise unknown("setting", key, rules)

    @classmethod
    def parse(cls, assignments: Iterable[str]) -> dict[str, Value]:
        """The values of `KEY=VALUE` texts."""
        parts = [assignment.partition("=") for assignment in assignments]
        for key, equals, _ in parts:
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, as in lr=3e-4, not {key!r}.")
        return cls.read((key, text) for key, _, text in parts)

    @classmethod
    def read(cls, pairs: Iterable[tuple[object, object]]) -> dict[str, Value]:
        """The checked value of each key, in its one spelling."""
        values: dict[str, Value] = {}
        for name, given in pairs:
            key = str(name).strip().lower().replace("-", "_")
            value = cls.rule(key).read(key, given)
            if values.setdefault(key, value) != value:
                raise InputError(f"{key} is set twice, to {values[key]} and to {value}.")
        return values

    @classmethod
    def of(cls, *layers: Mapping[str, Value]) -> Self:
        """The defaults under each of `layers` in turn."""
        return cls(**cast(dict[str, Any], {key: value for layer in layers for key, value in layer.items()}))

    def warmup(self, steps: int) -> int:
        if self.warmup_steps is not None:
            return self.warmup_steps
        return int(min(self.WARMUP_CAP, round(self.warmup_fraction * steps)))


@dataclass(frozen=True, kw_only=True)
class Finetuning(Training):
    batch_size: int = _key(32, int, "Examples in one update", 1, 65_536)
    epochs: int = _key(3, int, "Passes over the training set", 1, 1000)
    layer_decay: float = _key(1.0, float, "Factor on the learning rate from one layer to the one below", 0.01, 1)
    class_weight: str = _key(
        "none",
        str,
        "Weight each class by the inverse of its count (balanced), or by the square root of that",
        choices=("none", "sqrt", "balanced"),
    )
    fit_threshold: bool = _fixed(
        False, bool, "Decide at the threshold that scores best on dev; on for multi-label tasks"
    )
    train_rows: int | None = _fixed(None, int, "Train on a seeded, stratified sample of this many rows", 2, 4e6)
    teacher_weight: float = _key(0.5, float, "With --teacher: the share of the loss that is against its logits", 0, 1)
    teacher_temperature: float = _key(2.0, float, "With --teacher: both models' logits are divided by this", 0.1, 100)
    both_orders: bool = _fixed(False, bool, "Trick: train MRPC and STS-B on both sentence orders")
    from_mnli: bool = _fixed(False, bool, "Trick: start the other tasks from the winning MNLI model")


@dataclass(frozen=True, kw_only=True)
class Pretraining(Training):
    WARMUP_CAP: ClassVar[float] = 10_000

    steps: int = _fixed(1_000_000, int, "Training steps; 0 leaves the weights random", 0, 1e8)
    objective: str = _fixed(
        "mlm", str, "Masked LM, or replaced token detection", choices=("mlm", "rtd"), extensible=True
    )
    input_form: str = _fixed("pair", str, "How text is cut into inputs", choices=("pair", "contiguous"))
    architecture: str = _fixed(
        "electra", str, "Layout; deberta has disentangled positions", choices=("electra", "roberta", "deberta")
    )
    layers: int = _key(12, int, "Encoder layers", 1, 96)
    hidden: int = _key(256, int, "Hidden size", 8, 4096)
    heads: int = _key(4, int, "Attention heads", 1, 128)
    ffn: int = _key(1024, int, "Feed-forward size", 8, 16_384)
    embedding: int | None = _key(None, int, "Embedding size, projected to the hidden size if they differ", 8, 4096)
    rotary: bool = _key(False, bool, "Rotary positions, in place of absolute ones")
    pre_norm: bool = _key(False, bool, "Normalise each block's input, and not the residual stream")
    gated_ffn: bool = _key(False, bool, "A GELU-gated FFN, two thirds as wide to keep the parameter count")
    local_start: bool = _key(False, bool, "Each head starts out attending to a neighbouring token")
    attention: str = _key("softmax", str, "Softmax attention, or a plug-in's", choices=("softmax",), extensible=True)
    mask_decoder: bool = _key(False, bool, "DeBERTa's enhanced mask decoder")
    mask_rate: float = _key(0.15, float, "Share of the ordinary tokens that are predicted", 0.001, 1)
    final_mask_rate: float | None = _key(None, float, "The mask rate moves linearly to this by the last step", 0.001, 1)
    masking: str = _key("token", str, "What is masked as one piece", choices=("token", "word", "span"))
    span_words: float = _key(3.0, float, "Mean length of a masked span, in words", 1, 100)
    mask_token_rate: float = _key(0.8, float, "Share of the predicted tokens that become [MASK]", 0, 1)
    random_token_rate: float = _key(0.1, float, "Share of the predicted tokens that become a random token", 0, 1)
    single_segment_rate: float = _key(0.1, float, "Share of pair inputs with one segment", 0, 1)
    short_input_rate: float = _key(0.05, float, "Share of pair inputs with a random length", 0, 1)
    echo_rate: float = _key(0.0, float, "Share of pairs whose second segment partly repeats the first", 0, 1)
    batch_ramp: float = _key(0.0, float, "Share of the steps in which the batch grows to its full size", 0, 1)
    disentangled_embeddings: bool = _key(False, bool, "RTD: only the generator trains the shared embeddings")
    generator_size: float = _key(0.25, float, "RTD: the generator's share of the width, heads and FFN", 0.01, 1)
    discriminator_weight: float = _key(50.0, float, "RTD: weight of the discriminator's loss", 0, 1e4)
    teacher_layers: int | None = _key(
        None, int, "How many of its teacher's layers, from the bottom, a student learns", 1, 96
    )
    teacher_reuse: int = _key(1, int, "Steps that a student trains on each batch, for one pass of its teacher", 1, 8)
    probe_steps: int = _fixed(500, int, "Steps of the finetuning that ranks the trials of a search", 1, 1e5)

    def __post_init__(self) -> None:
        if self.hidden % self.heads:
            nearest = min((n for n in range(1, 129) if self.hidden % n == 0), key=lambda n: abs(n - self.heads))
            raise InputError(f"hidden={self.hidden} does not divide into heads={self.heads}. Try heads={nearest}.")
        if self.rotary and self.hidden // self.heads % 2:
            raise InputError(f"rotary turns pairs of numbers, but each head has {self.hidden // self.heads}.")
        if self.rotary and self.architecture == "deberta":
            raise InputError("DeBERTa has relative positions of its own. For rotary ones, set architecture=electra.")
        if self.mask_token_rate + self.random_token_rate > 1 + 1e-9:
            raise InputError("mask_token_rate and random_token_rate add up to more than 1. Lower one of them.")
        if self.architecture == "roberta" and self.embedding not in (None, self.hidden):
            raise InputError(f"RoBERTa cannot project its embeddings. Use embedding={self.hidden}, its hidden size.")
        if self.mask_decoder and (self.architecture != "deberta" or self.objective == "rtd"):
            raise InputError("mask_decoder needs architecture=deberta and objective=mlm. Set mask_decoder=false.")
        if self.mask_decoder and self.layers < 2:
            raise InputError("mask_decoder reuses the last layer, so it needs layers=2 or more.")

    def mask_rate_at(self, step: int) -> float:
        return self.mask_rate + ((self.final_mask_rate or self.mask_rate) - self.mask_rate) * step / max(1, self.steps)

    def batch_stages(self) -> list[tuple[range, int]]:
        """The steps of each batch size. There are few sizes, since each has kernels and graphs of its own."""
        bounds = [round(self.steps * self.batch_ramp * third / 3) for third in range(4)] + [self.steps]
        return [(range(*bounds[n : n + 2]), math.ceil(self.batch_size / 2 ** (3 - n))) for n in range(4)]

    def inputs_before(self, step: int) -> int:
        spared = ((self.batch_size - size, steps) for steps, size in self.batch_stages())
        return step * self.batch_size - sum(n * len(range(steps.start, min(step, steps.stop))) for n, steps in spared)

    def new_batches(self, steps: int) -> int:
        """Among the first `steps`. A student's other steps train on a batch again."""
        return math.ceil(steps / self.teacher_reuse)

    def without_repeats(self) -> Self:
        """The shorter run that reads the same text."""
        return replace(self, steps=self.new_batches(self.steps), teacher_reuse=1)


_SHAPE_SWITCHES = ("rotary", "pre_norm", "gated_ffn", "local_start")
# A checkpoint that is pretrained further brings these with it.
SHAPE_KEYS = ("architecture", "layers", "hidden", "heads", "ffn", "embedding", "attention", *_SHAPE_SWITCHES)

# What transformers calls them: too far from ours for a spelling match.
_USUAL_NAMES = {"learning_rate": "lr", "max_length": "seq_len", "max_seq_length": "seq_len", "bs": "batch_size"}
