"""Rough sizes of models and of the work to train them, from their shape alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.tasks import Task

CHARACTERS_A_TOKEN = 4.2  # in GLUE, under BERT's tokenizer
# Every pretraining prepares this many tokens, and holds out documents among them, so runs of any length share those.
LEAST_SAMPLE = 4_000_000
_UPDATE = 400  # operations that take as long as Adam does over one parameter, which memory bounds
_MUON = 25  # for each weight of the layers and each unit of their width: five Newton-Schulz steps
_ELEMENTWISE = 1000  # for each state of a layer: norms, GELU, dropout and copies, which weigh most in a narrow model
_HELD_OUT_INPUTS = 512


def preset_vocabulary(settings: Pretraining) -> int:
    """The size of RoBERTa's tokenizer or of BERT's."""
    return 50_265 if settings.input_form == "contiguous" else 30_522


def student_vocabulary(teachers: int) -> int:
    """A multilingual teacher's is cut down to the size of BERT's."""
    return teachers if teachers <= 1 << 16 else 30_522


def taught_layers(student: Pretraining, layers: int, hidden: int) -> int:
    """Of a teacher of this depth and width. One that is three times as wide takes three of the student's for each."""
    return min(layers, student.layers, student.teacher_layers or -(-student.layers // max(1, hidden // student.hidden)))


class Size(NamedTuple):
    layers: int
    hidden: int
    ffn: int
    embedding: int
    vocabulary: int

    @classmethod
    def of_config(cls, config: Mapping[str, Any]) -> Self:
        """From transformers' config.json. What it does not name is taken to be BERT-Base's."""

        def first(default: int, *keys: str) -> int:
            return next((value for key in keys if isinstance(value := config.get(key), int)), default)

        hidden = first(768, "hidden_size", "dim", "d_model")
        return cls(
            first(12, "num_hidden_layers", "n_layers", "n_layer"),
            hidden,
            first(4 * hidden, "intermediate_size", "hidden_dim", "d_inner"),
            first(hidden, "embedding_size"),
            first(30_522, "vocab_size"),
        )

    @classmethod
    def of_settings(cls, settings: Pretraining, vocabulary: int) -> Self:
        return cls(settings.layers, settings.hidden, settings.ffn, settings.embedding or settings.hidden, vocabulary)

    @property
    def layer_weights(self) -> int:
        return self.layers * self.hidden * (4 * self.hidden + 2 * self.ffn)

    @property
    def parameters(self) -> int:
        return self.layer_weights + self.vocabulary * self.embedding

    def operations(self, tokens: float) -> float:
        """For one sequence, forward and back: six for each weight and token, and attention's own products."""
        return 6 * tokens * (self.layer_weights + self.layers * self.hidden * (2 * tokens + _ELEMENTWISE))

    def update(self, optimizer: str) -> float:
        return _UPDATE * self.parameters + (optimizer == "muon") * _MUON * self.hidden * self.layer_weights


class Work(NamedTuple):
    """Of one trial."""

    step: float  # operations
    steps: float
    evaluation: float = 0  # operations: three passes forward cost as much as one of training

    @property
    def operations(self) -> float:
        return self.step * self.steps + self.evaluation


def finetuning_work(size: Size, settings: Finetuning, task: Task, rows: tuple[int, int], tokens: float) -> Work:
    """`rows` are the train and dev counts, and `tokens` the length of a mean one."""
    train = min(rows[0], settings.train_rows or rows[0]) * (2 if settings.both_orders and task.symmetric else 1)
    train, example = train * max(1, task.folds), size.operations(tokens)  # the folds, and the model that is kept
    step = min(settings.batch_size, train) * example + size.update(settings.optimizer)
    return Work(step, settings.epochs * max(1, train / settings.batch_size), rows[1] * example)


def pretraining_work(size: Size, settings: Pretraining, steps: int, teacher: Size | None = None) -> Work:
    if teacher:  # which only runs forward. Shrinking it costs about as much as training it on so many inputs
        tokens = settings.seq_len * (1 - settings.short_input_rate / 2)
        taught = teacher.operations(tokens) * taught_layers(settings, teacher.layers, teacher.hidden) / teacher.layers
        step = settings.batch_size * (size.operations(tokens) + taught / 3 / settings.teacher_reuse)
        return Work(step + size.update(settings.optimizer), steps, 2 * _HELD_OUT_INPUTS * taught)
    towers = 1 + settings.generator_size**2 * (settings.objective == "rtd")
    logits = 6 * settings.mask_rate_at(settings.steps // 2) * settings.seq_len * size.embedding * size.vocabulary
    sequence = towers * size.operations(settings.seq_len) + logits
    batch = settings.inputs_before(settings.steps) / settings.steps if settings.steps else settings.batch_size
    return Work(batch * sequence + size.update(settings.optimizer), steps, _HELD_OUT_INPUTS * sequence)
