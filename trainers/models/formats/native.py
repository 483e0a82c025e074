"""The stored form of a shape with switches or a plug-in: the fast encoder's own weights, under their own names."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

from sb.search_spaces.errors import InputError
from sb.trainers.hub import NATIVE_TYPE, read_config
from sb.trainers.models.formats.names import NAMES
from sb.trainers.models.formats.translate import State
from sb.trainers.models.head import SEQUENCE
from sb.trainers.models.shape import DROPOUT, OwnAttention, Shape

_FORMAT = 1


@dataclass(frozen=True)
class Native:
    shape: Shape
    encoder: State
    head: State  # a classifier's `pooler` and `out`; empty for a pretrained encoder
    labels: dict[str, Any]  # a classifier's, as transformers' configuration has them
    form: str = SEQUENCE  # of the head

    def write(self, folder: Path) -> None:
        shape, attention = self.shape.with_dropout(DROPOUT), self.shape.attention
        fields = asdict(replace(shape, attention=None)) | {"attention": attention and attention.name}
        config = {"model_type": NATIVE_TYPE, "format": _FORMAT, "shape": fields, "labels": self.labels}
        config |= {"form": self.form} | {theirs: fields[ours] for ours, theirs in NAMES["electra"].config.items()}
        del config["max_position_embeddings"]  # a shape may have no table of them
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
        state = {f"encoder.{key}": tensor for key, tensor in self.encoder.items()} | self.head
        # Copies, since a plug-in may tie or transpose its tensors, and the file can hold neither.
        save_file({key: tensor.contiguous().clone() for key, tensor in state.items()}, folder / "model.safetensors")

    @classmethod
    def read(cls, folder: Path, attentions: Mapping[str, OwnAttention | None]) -> "Native":
        config = read_config(folder)
        if config["format"] > _FORMAT:
            raise InputError(f"{folder} was written by a later sb. Upgrade to read it.")
        if (name := config["shape"]["attention"]) and name not in attentions:
            raise InputError(f"{folder} needs the plug-in attention {name!r}. Name its pretraining job instead.")
        state = load_file(folder / "model.safetensors")
        encoder = {
            key.removeprefix("encoder."): state.pop(key).clone() for key in [*state] if key.startswith("encoder.")
        }
        fields: Any = {key: tuple(value) if type(value) is list else value for key, value in config["shape"].items()}
        shape = Shape(**fields | {"attention": attentions.get(name)})
        return cls(shape, encoder, state, config["labels"], config.get("form", SEQUENCE))
