"""An attention and a preset: each head favours near tokens, by a slope that it learns.

It is ALiBi, but for the learning.

    sb queue add pretrain --plugin alibi.py --model alibi_bert
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.plugin import Shape, attention, preset


@attention("alibi")
class Alibi(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.rate = shape.attention_dropout
        self.log_slopes = nn.Parameter(-torch.arange(shape.heads, dtype=torch.float32))

    def forward(self, q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
        places = torch.arange(q.shape[2], device=q.device)
        penalty = self.log_slopes.exp()[:, None, None] * (places[:, None] - places).abs()
        rate = self.rate if self.training else 0.0
        return functional.scaled_dot_product_attention(q, k, v, bias - penalty.to(bias.dtype), dropout_p=rate)


preset("alibi_bert", base="bert", attention="alibi")
