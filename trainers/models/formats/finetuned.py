"""Opens a finetuned model that was saved for transformers on the fast encoder again."""

from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file

from sb.trainers.hub import is_native
from sb.trainers.models.classifier import Classifier
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.formats.translate import State, from_transformers, shape_of


def fast_classifier(folder: Path) -> Classifier | None:
    """None for a folder that `save_classifier` wrote in sb's own format, or of a model that only transformers runs."""
    config = None if is_native(folder) else transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config is None or (shape := shape_of(config)) is None:
        return None
    saved = {
        key.removeprefix(f"{shape.family}."): value for key, value in load_file(folder / "model.safetensors").items()
    }
    with torch.device("meta"):
        keys = list(Encoder(shape).state_dict())
    first, out = (
        {kind: saved[f"{name}.{kind}"] for kind in ("weight", "bias")}
        for name in (
            ("pooler.dense", "classifier")
            if "classifier.bias" in saved
            else ("classifier.dense", "classifier.out_proj")
        )
    )
    if shape.family == "electra":
        first, out = {}, _one_layer(first, out)
    elif getattr(config, "pooler_hidden_act", None) == "linear":  # the identity that stands in for no pooler
        first = {}
    model = FastWeights(shape, from_transformers(saved, keys, shape), first).classifier(len(out["bias"]), None)
    model.load_state_dict({f"out.{kind}": value for kind, value in out.items()}, strict=False)
    return model


def _one_layer(first: State, second: State) -> State:
    """The layer that `two_layer_head` spread around ELECTRA's GELU, in either of its two ways."""
    outputs, hidden = second["weight"].shape
    if 2 * outputs <= hidden:
        return {"weight": first["weight"][:outputs], "bias": second["bias"]}
    return {"weight": second["weight"], "bias": second["bias"] + second["weight"] @ first["bias"]}
