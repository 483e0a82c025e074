"""Whether this torch build can train on this machine. Each check raises its complaint or returns its finding."""

import platform
from importlib.metadata import version

import numpy as np
import torch

from sb.search_spaces.errors import InputError
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Finetuning, Pretraining, Training
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.data.sequences import Sequences
from sb.trainers.device import Hardware
from sb.trainers.models.classifier import FastClassifier
from sb.trainers.models.head import Head, LabelledBatch
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.packing import PackedModel
from sb.trainers.models.shape import Shape
from sb.trainers.step.verification import BATCHES, verify

_VOCABULARY, _ROWS = 30_522, 8


def versions() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("transformers", "tokenizers", "numpy"))
    cuda = f"CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
    return f"Python {platform.python_version()}, torch {torch.__version__} ({cuda}), {libraries}; {platform.platform()}"


def try_device(gpu: str | None) -> str:
    """`gpu` is the name of the one that the system reports, if any."""
    hardware = Hardware.find()
    if gpu and hardware.device.type != "cuda":
        cause = f"needs a driver for CUDA {torch.version.cuda}" if torch.version.cuda else "was built without CUDA"
        raise InputError(f"torch {torch.__version__} cannot use the {gpu}: it {cause}. Install a build that fits.")
    hardware.check()
    return gpu or f"the CPU, with {torch.get_num_threads()} threads"


def try_precision() -> str:
    hardware = Hardware.find()
    matrix = torch.rand(64, 64, generator=torch.Generator().manual_seed(0))
    placed = matrix.to(hardware.device)
    with hardware.autocast():
        product = placed @ placed
    if not torch.allclose(product.float().cpu(), matrix @ matrix, rtol=0.02):
        raise InputError(f"A product in {hardware.precision} came out wrong. Queue jobs with --set precision=fp32.")
    return f"{hardware.precision}, the narrowest that this device multiplies natively"


def try_steps(preset: str, execution: str) -> str:
    """The check that a job makes of its fast path, on two layers of the preset and on random tokens."""
    hardware = Hardware.find()
    if not hardware.has_graphs:
        return "not used on a CPU"
    if execution == "compiled" and (obstacle := hardware.compiling_obstacle):
        return f"not used: {obstacle}"
    settings, rng = Pretraining.of(PRESETS[preset].settings, {"layers": 2}), np.random.default_rng(0)
    hardware.seed(0)
    model = build_objective(Shape.of(settings, _VOCABULARY, 0, False), settings)
    texts = [_random_text(rng, settings.seq_len) for _ in range(BATCHES)]
    stages: dict[str, tuple[PackedModel, Training, list[list[object]]]] = {
        "pretraining": (model, settings, [[text] for text in texts]),
        "finetuning": (
            FastClassifier(model.encoder, Head(2), pooler=False),
            Finetuning(),
            [[LabelledBatch(text.inputs, rng.integers(0, 2, _ROWS), _ROWS)] for text in texts],
        ),
    }
    errors = []
    for stage, (network, training, batches) in stages.items():
        verdict = verify(network, training, hardware, execution, batches)
        if verdict.fault:
            raise InputError(f"In {stage}, {verdict.fault}. Jobs will take a simpler path.")
        errors.append(verdict.errors)
    return "off by at most " + ", ".join(f"{max(item[kind] for item in errors):.0e} in {kind}" for kind in errors[0])


def _random_text(rng: np.random.Generator, length: int) -> MaskedBatch:
    lengths = length - rng.integers(0, length // 8, _ROWS)
    ids = rng.integers(0, _VOCABULARY, lengths.sum())
    rows = np.arange(1, len(ids), 7)
    draws = rng.random(len(rows), np.float32)
    return MaskedBatch(Sequences(ids, 0 * ids, lengths), rows, ids[rows], draws, len(rows), len(ids))
