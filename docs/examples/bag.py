"""An objective: besides the usual loss, [CLS] must guess its input's masked words, as a bag.

Finetuning reads [CLS] alone, and MLM gives it nothing to do.

    sb queue add pretrain --plugin bag.py --model bert --set objective=bag
"""

from torch import Tensor, nn

from sb.trainers.plugin import MaskedTokens, Packed, Pretraining, Shape, objective


@objective("bag")
class Bag(MaskedTokens):
    def __init__(self, shape: Shape, settings: Pretraining) -> None:
        super().__init__(shape, settings)
        self.summary = nn.Linear(shape.hidden, shape.hidden)

    def loss(self, batch: Packed) -> Tensor:
        hidden, rows = self.encode(batch), batch["rows"]
        firsts = rows - batch["positions"][rows]
        return self.token_loss(hidden[rows], batch) + 0.5 * self.token_loss(self.summary(hidden[firsts]), batch)
