"""The baselines: transformers' own classes, as they come and tuned."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from sb.search_spaces.settings import Pretraining
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.data.sequences import Sequences
from sb.trainers.device import Hardware
from sb.trainers.finetune import EVALUATION_BATCH
from sb.trainers.models.formats.configs import config_of
from sb.trainers.models.head import CHOICE, SPANS, TOKENS, Head, LabelledBatch
from sb.trainers.models.packing import rounded
from sb.trainers.models.shape import Shape


@dataclass(frozen=True)
class SetUp:
    """Every tuned one has half precision, `sb`'s own settings of the allocator, and logits at masked places alone."""

    tuned: bool = True
    attention: str | None = None  # None leaves transformers' choice: SDPA where the model has it
    compile: str | None = None  # each layer, or the whole model under CUDA graphs
    pad_to: int = 1  # a multiple


SET_UPS = {
    "default": SetUp(tuned=False),
    "sdpa": SetUp(),
    "eager": SetUp(attention="eager"),  # with dropout, a CPU's SDPA falls back to fp32
    "compiled": SetUp(attention="eager", compile="layers"),
    "graphs": SetUp(compile="graphs", pad_to=64),
}


@cache
def mend_deberta() -> None:
    """Its fp32 biases widen the queries, whose type then overflows the mask. Its scripted helpers break graphs."""
    from transformers.models.deberta import modeling_deberta as source

    split = source.DisentangledSelfAttention.transpose_for_scores
    source.DisentangledSelfAttention.transpose_for_scores = lambda self, x: split(
        self, x.to(torch.get_autocast_dtype(x.device.type)) if torch.is_autocast_enabled(x.device.type) else x
    )
    source.compute_attention_span = lambda query, key, most: min(key.size(-2), most)


def build(auto_class: type, shape: Shape, set_up: SetUp, **more: object) -> nn.Module:
    config = transformers.AutoConfig.for_model(**config_of(shape), **more)
    return auto_class.from_config(config, attn_implementation=set_up.attention)


def has_sdpa(shape: Shape) -> bool:
    return transformers.MODEL_MAPPING[transformers.CONFIG_MAPPING[shape.family]]._supports_sdpa


def compile_model(model: nn.Module, set_up: SetUp) -> None:
    if set_up.compile == "graphs":
        torch._dynamo.config.recompile_limit = 64
        model.compile(mode="reduce-overhead", dynamic=False)
    elif set_up.compile:
        for module in model.modules():
            if isinstance(module, transformers.GradientCheckpointingLayer):
                module.compile(dynamic=True)


class MaskedLogits(nn.Module):
    """A stock masked-token model's logits at `rows`, which it computes for every position unless it is tuned."""

    def __init__(self, shape: Shape, set_up: SetUp) -> None:
        super().__init__()
        self.model, self.tuned = build(transformers.AutoModelForMaskedLM, shape, set_up), set_up.tuned

    def forward(self, input_ids: Tensor, rows: Tensor, **rest: Tensor) -> Tensor:
        if not self.tuned:
            return self.model(input_ids, **rest).logits.flatten(0, 1)[rows].float()
        x = self.model.base_model(input_ids, **rest).last_hidden_state.flatten(0, 1)[rows]
        for part in list(self.model.children())[1:]:
            x = part(x)
        return x.float()


class MaskedTokens(MaskedLogits):
    def forward(self, labels: Tensor, rows: Tensor, **rest: Tensor) -> dict[str, Tensor]:
        return {"loss": functional.cross_entropy(super().forward(rows=rows, **rest), labels.flatten()[rows])}


class ReplacedTokens(nn.Module):
    """ELECTRA's objective on two stock models."""

    def __init__(self, shape: Shape, settings: Pretraining, set_up: SetUp) -> None:
        super().__init__()
        self.generator = MaskedLogits(shape.narrowed(settings.generator_size), set_up)
        self.encoder = build(transformers.AutoModel, shape, set_up)
        self.encoder.set_input_embeddings(self.generator.model.get_input_embeddings())
        self.judge = nn.Sequential(nn.Linear(shape.hidden, shape.hidden), nn.GELU(), nn.Linear(shape.hidden, 1))
        self.weight = settings.discriminator_weight

    def forward(self, input_ids: Tensor, labels: Tensor, rows: Tensor, **rest: Tensor) -> dict[str, Tensor]:
        """`rows` are the masked places, then repeats of the first place, which has no label."""
        logits = self.generator(input_ids, rows, **rest)
        targets, ids = labels.flatten()[rows], input_ids.flatten()
        with torch.no_grad():
            samples = (logits - torch.empty_like(logits).exponential_().log()).argmax(-1)
            filled = ids.index_copy(0, rows, samples.where(targets >= 0, ids[rows])).view_as(input_ids)
        verdicts = self.judge(self.encoder(filled, **rest).last_hidden_state)[..., 0].float()
        real, replaced = rest["attention_mask"].float(), ((labels >= 0) & (filled != labels)).float()
        detection = functional.binary_cross_entropy_with_logits(verdicts, replaced, real, reduction="sum") / real.sum()
        return {"loss": functional.cross_entropy(logits, targets) + self.weight * detection}


def labelled(arrays: dict[str, np.ndarray], batch: LabelledBatch, head: Head) -> dict[str, np.ndarray]:
    """Padded inputs with their targets, as transformers' class for this head takes them."""
    real = arrays["attention_mask"]
    targets = batch.targets.astype(np.float32 if head.is_regression or head.is_multilabel else np.int64)
    if head.form == SPANS:
        starts, ends = targets.reshape(-1, 2).T.copy()
        return arrays | {"start_positions": starts, "end_positions": ends}
    if head.form == TOKENS:
        labels = np.full(real.shape, -100)
        labels.flat[np.flatnonzero(real)[batch.rows]] = targets
        return arrays | {"labels": labels}
    if head.form == CHOICE:
        arrays = {name: array.reshape(*batch.rivals.shape, -1) for name, array in arrays.items()}
    return arrays | {"labels": targets}


def padded(
    batch: LabelledBatch | MaskedBatch | Sequences, shape: Shape, head: Head | Pretraining, multiple: int
) -> dict[str, Tensor]:
    inputs = batch if isinstance(batch, Sequences) else batch.inputs
    arrays = inputs.padded(shape.pad_id, rounded(inputs.lengths.max(), multiple))
    real = arrays["attention_mask"]
    if not shape.types:
        del arrays["token_type_ids"]
    if isinstance(batch, LabelledBatch):
        arrays = labelled(arrays, batch, head)
    elif isinstance(batch, MaskedBatch):
        rows, arrays["labels"] = np.flatnonzero(real)[batch.rows], np.full(real.shape, -100)
        arrays["labels"].flat[rows] = batch.targets
        arrays["rows"] = np.pad(rows, (0, -len(rows) % (4 * multiple if multiple > 1 else 1)))
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


class Stock:
    """The Trainer's step without its callbacks, data loader and logging, all of which would only slow it."""

    def __init__(self, set_up: SetUp, shape: Shape, head: Head | Pretraining) -> None:
        self.set_up, self.shape, self.head = set_up, shape, head
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.hardware = Hardware.find() if set_up.tuned else Hardware(device, "fp32")
        if isinstance(head, Head):
            more = {"problem_type": "multi_label_classification"} if head.is_multilabel else {}
            auto_class = getattr(transformers, f"AutoModelFor{head.form}")
            self.model = build(auto_class, shape, set_up, num_labels=head.outputs, **more)
        elif head.objective == "rtd":
            self.model = ReplacedTokens(shape, head, set_up)
        elif set_up.tuned:
            self.model = MaskedTokens(shape, set_up)
        else:
            self.model = build(transformers.AutoModelForMaskedLM, shape, set_up)
        compile_model(self.model.to(device), set_up)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=5e-5, fused=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.hardware.precision == "fp16")

    def _call(self, batch: LabelledBatch | MaskedBatch | Sequences) -> dict[str, Tensor]:
        tensors = padded(batch, self.shape, self.head, self.set_up.pad_to)
        if not isinstance(self.model, ReplacedTokens | MaskedTokens):
            tensors.pop("rows", None)
        with self.hardware.autocast():
            return self.model(**{name: t.to(self.hardware.device, non_blocking=True) for name, t in tensors.items()})

    def train(self, batch: LabelledBatch | MaskedBatch) -> None:
        self.scaler.scale(self._call(batch)["loss"]).backward()
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=self.set_up.tuned or None)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def evaluate(self, inputs: Sequences) -> None:
        """By the Trainer's eight in file order; or tuned, in `sb`'s batches."""
        self.model.eval()
        order, size = np.arange(len(inputs)), 8
        if self.set_up.tuned:
            order, size = inputs.lengths.argsort(), EVALUATION_BATCH[self.hardware.device.type]
        for start in range(0, len(inputs), size):
            self._call(inputs[order[start : start + size]])
