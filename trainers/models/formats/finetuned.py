"""Opens a finetuned model that was saved for transformers on the fast encoder again."""

from pathlib import Path

import transformers
from safetensors.torch import load_file

from sb.trainers.hub import is_native
from sb.trainers.models.classifier import Classifier
from sb.trainers.models.formats.configs import shape_of
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.formats.names import NAMES
from sb.trainers.models.formats.translate import State, from_transformers, head_names
from sb.trainers.models.head import Head


def fast_classifier(folder: Path, head: Head) -> Classifier | None:
    """None for a folder that `save_classifier` wrote in sb's own format, or of a model that only transformers runs."""
    config = None if is_native(folder) else transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config is None or (shape := shape_of(config)) is None:
        return None
    saved, names = load_file(folder / "model.safetensors"), NAMES[shape.family]
    form = names.held_as(head.form)
    top = {ours: saved[theirs] for ours, theirs in head_names(shape, form).items() if theirs in saved}
    if shape.family == "electra" and "pooler.weight" in top:
        top = _one_layer(top)
    elif getattr(config, "pooler_hidden_act", None) == "linear":  # the identity that stands in for no pooler
        if shape.traits.needs_pooler:  # but not in a model that transformers' class has trained
            return None
        top = {key: tensor for key, tensor in top.items() if key.startswith("out.")}
    state = from_transformers({key.removeprefix(f"{names.prefix}."): value for key, value in saved.items()}, shape)
    pooler = {key: tensor for key, tensor in top.items() if key.startswith("pooler")}
    model = FastWeights(shape, state, pooler).classifier(head, None)
    model.load_state_dict(top, strict=False)
    return model


def _one_layer(top: State) -> State:
    """The layer that `their_head` spread around ELECTRA's GELU, in either of its two ways."""
    weight, bias = top["out.weight"], top["out.bias"]
    if 2 * len(weight) <= weight.shape[1]:
        return {"out.weight": top["pooler.weight"][: len(weight)], "out.bias": bias}
    return {"out.weight": weight, "out.bias": bias + weight @ top["pooler.bias"]}
