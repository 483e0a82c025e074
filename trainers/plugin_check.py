"""Tries a plug-in's classes on a few tokens, so that a fault in them shows when the job is queued."""

import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import torch

from sb.search_spaces.errors import InputError
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.specs import Plugin
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.data.sequences import Sequences
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.shape import Shape
from sb.trainers.plugin import load, place_of

_NEEDS_GPU = re.compile(r"\b(cuda|gpu|cpu|triton)\b", re.IGNORECASE)


def try_step(plugins: Sequence[Plugin], settings: Pretraining, vocabulary: int) -> None:
    """One pass forward and back, on the CPU. A kernel that says it needs a GPU is left for the run to judge."""
    registry, settings = load(plugins), replace(settings, layers=min(settings.layers, 2))
    ids, rows = np.arange(14) % vocabulary, np.array([2, 4, 10])
    inputs = Sequences(ids, np.zeros_like(ids), np.array([8, 6]))
    batch = MaskedBatch(inputs, rows, ids[rows], np.full(len(rows), 0.5, np.float32), len(rows), len(ids))
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), redirect_stdout(sys.stderr):
            shape = Shape.of(settings, vocabulary, 0, True, registry.attentions[settings.attention])
            model = build_objective(shape, settings, registry.objectives)
            torch.autograd.backward(model.loss(model.pack(batch, static=False)))
    except InputError:
        raise
    except Exception as error:  # it is a user's code
        if not _NEEDS_GPU.search(str(error)):
            where = next(filter(None, (place_of(plugin, error) for plugin in plugins)), "")
            raise InputError(
                f"A trial step with attention={settings.attention} and objective={settings.objective} failed{where}: "
                f"{type(error).__name__}: {error}"
            ) from error
