"""The weights that a model starts from."""

import torch
from torch import nn

from sb.trainers.models.encoder import Encoder
from sb.trainers.models.parts.attention import Attention
from sb.trainers.models.parts.positions import rotary_turns
from sb.trainers.models.parts.tables import ShiftedTable

_OFFSETS = (1, -1, 2, -2)
_ROTARY_PEAK, _RELATIVE_PEAK = 8.0, 5.0  # scores; about half of a head's attention goes to its offset


def initialise(model: nn.Module) -> None:
    """BERT's initial weights. A plug-in's attention keeps those that it gave itself."""
    plugins = [item.plugin for item in model.modules() if isinstance(item, Attention) and item.plugin is not None]
    spared = {module for plugin in plugins for module in plugin.modules()}
    for module in model.modules():
        if module in spared or isinstance(module, ShiftedTable):
            continue
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


@torch.no_grad()
def start_local(encoder: Encoder) -> None:
    """Aim each head of the lower half of the layers at a neighbouring token. The rest still see the whole input.

    From random weights attention is uniform, and the loss sits at that of word frequencies until the heads have found
    their neighbours. Only the values of existing weights change, and training is free to change them back.
    """
    shape = encoder.shape
    if not (shape.rotary or shape.relative):  # absolute positions know no neighbours
        return
    size, table = shape.hidden // shape.heads, encoder.embeddings.distances
    if table is not None:  # its first columns become a bump around each offset
        distances = torch.arange(-shape.relative, shape.relative)[:, None] - torch.tensor(_OFFSETS[: shape.hidden])
        table.weight[:, : len(_OFFSETS)] = 2 * (distances.abs() / -1.5).exp()
    attentions = [item for item in encoder.modules() if isinstance(item, Attention)]
    for index, attention in enumerate(attentions[: (shape.layers + 1) // 2]):
        kinds = (torch.arange(shape.heads) + index * (shape.heads == 1)) % (2 if shape.heads <= 2 else 4)
        if attention.k_bias is None:  # each head's queries read one of those columns
            gain = (_RELATIVE_PEAK / 2 / attention.scale / size) ** 0.5
            attention.position_key.weight.view(shape.heads, size, -1)[torch.arange(shape.heads), :, kinds] = gain
            attention.q_bias.fill_(gain)
        else:  # in the fastest-turning pairs, the biases of queries and keys line up at the head's offset
            pairs = max(1, size // 8)
            gain = (_ROTARY_PEAK / pairs / attention.scale) ** 0.5
            turns = rotary_turns(torch.tensor(_OFFSETS)[kinds], size)[:, 0, 0, :pairs]
            attention.q_bias.view(shape.heads, -1, 2)[:, :pairs] = gain * torch.view_as_real(turns)
            attention.k_bias.view(shape.heads, -1, 2)[:, :pairs, 0] = gain
