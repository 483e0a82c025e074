"""The objective of a student: to reproduce its teacher's states."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.data.sequences import Sequences
from sb.trainers.device import Hardware
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.initial import initialise
from sb.trainers.models.objectives import Pretrainer
from sb.trainers.models.packing import Packed, pack
from sb.trainers.models.shape import Shape
from sb.trainers.models.teaching.fitting import fit_linear

_COMPARED = 3  # depths, evenly spaced up to the top
_FIRST_WEIGHT = 8  # the first token counts as so many more, since a classifier reads it alone


@dataclass(frozen=True)
class Lesson(MaskedBatch):
    """Inputs with nothing masked. It keeps the teacher's states, for as long as it is kept itself."""

    packed: dict[bool, Packed] = field(default_factory=dict, init=False)  # by `static`

    @classmethod
    def of(cls, inputs: Sequences) -> "Lesson":
        none = np.zeros(0, np.int64)
        return cls(inputs, none, none, none.astype(np.float32), 0, len(inputs.ids))


class Comparison(nn.Module):
    """Predicts the teacher's standardised states at one depth from the student's."""

    mean: Tensor
    spread: Tensor

    def __init__(self, hidden: int, teachers: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, teachers)
        self.register_buffer("mean", torch.zeros(teachers))
        self.register_buffer("spread", torch.ones(teachers))

    def fit(self, own: Tensor, taught: Tensor) -> None:
        self.mean.copy_(taught.mean(0))
        self.spread.copy_(taught.std(0) + 1e-6)
        fit_linear(self.linear, own, self.standardised(taught))

    def standardised(self, taught: Tensor) -> Tensor:
        return (taught - self.mean) / self.spread

    def forward(self, own: Tensor, taught: Tensor) -> Tensor:
        """Each token's squared error, as a share of the teacher's variance."""
        errors: Tensor = (self.linear(own) - self.standardised(taught)).square().mean(1)
        return errors


class Student(Pretrainer):
    def __init__(self, shape: Shape, teacher: Encoder, sources: list[int], hardware: Hardware) -> None:
        """`sources` has, for each layer, the index of the teacher's that it stands in for."""
        super().__init__()
        self.encoder = Encoder(shape)
        for layer in teacher.stack:  # or autocast would convert them at every step
            for parameter in layer.product_parameters():
                parameter.data = parameter.data.to(hardware.dtype)
        self.teacher = (teacher.to(hardware.device).eval(),)  # in a tuple, so that it is neither trained nor saved
        self.sources, self.hardware = sources, hardware
        self.depths = sorted({-(-shape.layers * (part + 1) // _COMPARED) - 1 for part in range(_COMPARED)})
        self.comparisons = nn.ModuleDict({str(n): Comparison(shape.hidden, teacher.shape.hidden) for n in self.depths})
        initialise(self)
        # A short run meets a fraction of the words. If those moved, the layers would drift away from the rest.
        self.encoder.embeddings.words.requires_grad_(False)

    def pack(self, batch: MaskedBatch, static: bool) -> Packed:
        assert isinstance(batch, Lesson)
        if static not in batch.packed:
            (teacher,), depths = self.teacher, [self.sources[depth] for depth in self.depths]
            packed = pack(batch.inputs, static, whole=np.array(batch.whole_tokens, np.float32)).to(teacher.device)
            with torch.no_grad(), self.hardware.autocast():
                packed.tensors["taught"] = torch.stack(teacher.states(packed, depths))
            batch.packed[static] = packed
        return batch.packed[static]

    def errors(self, batch: Packed) -> Iterator[Tensor]:
        """Of each token, at each depth that is compared."""
        states = self.encoder.states(batch, self.depths)
        for depth, own, target in zip(self.depths, states, batch["taught"], strict=True):
            yield self.comparisons[str(depth)](own, target)

    def loss(self, batch: Packed) -> Tensor:
        weights = batch["real_tokens"] * (1 + _FIRST_WEIGHT * (batch["positions"] == 0))
        return (torch.stack(list(self.errors(batch))).mean(0) * weights).sum() / batch["whole"]
