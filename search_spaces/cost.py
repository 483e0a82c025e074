"""Rough sizes of models and of the work to train them, from their shape alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.tasks import Task

CHARACTERS_A_TOKEN = 4.2  # in GLUE, under BERT's tokenizer
# Every pretraining prepares this many tokens, and holds out documents among them, so runs of any length share those.
LEAST_SAMPLE = 4_000_000
_UPDATE = 200  # operations that take as long as Adam does over one parameter, which memory bounds


def preset_vocabulary(settings: Pretraining) -> int:
    """The size of RoBERTa's tokenizer or of BERT's."""
    return 50_265 if settings.input_form == "contiguous" else 30_522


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
        return 6 * tokens * (self.layer_weights + 2 * self.layers * self.hidden * tokens)


class Work(NamedTuple):
    """Of one trial."""

    step: float  # operations
    steps: float

    @property
    def operations(self) -> float:
        return self.step * self.steps


def finetuning_work(size: Size, settings: Finetuning, task: Task, rows: int) -> Work:
    rows *= 2 if settings.both_orders and task.symmetric else 1
    step = settings.batch_size * size.operations(min(task.tokens, settings.seq_len)) + _UPDATE * size.parameters
    return Work(step, settings.epochs * rows / settings.batch_size)


def pretraining_work(size: Size, settings: Pretraining, steps: int) -> Work:
    towers = 1 + settings.generator_size**2 * (settings.objective == "rtd")
    logits = 6 * settings.mask_rate_at(settings.steps // 2) * settings.seq_len * size.embedding * size.vocabulary
    sequence = towers * size.operations(settings.seq_len) + logits
    batch = settings.inputs_before(settings.steps) / settings.steps if settings.steps else settings.batch_size
    return Work(batch * sequence + _UPDATE * size.parameters, steps)
