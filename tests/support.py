"""Helpers that several test files share."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
import transformers

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.specs import FinetuneSpec, Weights
from sb.search_spaces.tasks import GLUE
from sb.trainers.data.sequences import Sequences
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.shape import Shape

ROOT = Path(__file__).parents[1]
SB = [installed] if (installed := os.environ.get("SB_TEST_COMMAND")) else [sys.executable, "-m", "sb.cli"]
TINY = ["layers=2", "hidden=32", "heads=2", "ffn=64", "embedding=32", "seq_len=32", "batch_size=8"]
VOCAB = 600


def sets(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def sb(home, *args, code=0, env=None):
    """Run the real command in a process of its own."""
    result = subprocess.run(
        [*SB, *map(str, args)],
        capture_output=True,
        text=True,
        env={**os.environ, "SB_HOME": str(home), **(env or {})},
        timeout=600,
    )
    assert result.returncode == code, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def sb_json(home, *args):
    return json.loads(sb(home, *args, "--format", "json").stdout)


def restored(name, folder):
    """A copy of one of the workspaces that releases stored."""
    home = shutil.copytree(ROOT / "tests" / "released" / name, folder / "home")
    with closing(sqlite3.connect(home / "sb.db")) as database:
        database.executescript((home / "sb.sql").read_text().replace("HOME", str(home)))
    return home


def random_inputs(lengths, seed=0, types=2):
    rng, count = np.random.default_rng(seed), sum(lengths)
    return Sequences(rng.integers(5, VOCAB, count), rng.integers(0, max(1, types), count), np.array(lengths))


def padded(inputs, pad_id=0, ids=None):
    """Sequences as transformers takes them."""
    real = np.arange(inputs.lengths.max()) < inputs.lengths[:, None]
    input_ids, types = np.full(real.shape, pad_id), np.zeros(real.shape, np.int64)
    input_ids[real], types[real] = inputs.ids if ids is None else ids, inputs.types
    arrays = {"input_ids": input_ids, "token_type_ids": types, "attention_mask": real.astype(np.int64)}
    return {name: torch.tensor(array) for name, array in arrays.items()}


_SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
_DEBERTA = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "position_biased_input": False}
_DEBERTA_V3 = {
    "model_type": "deberta-v2",
    **_DEBERTA,
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
}
_MODERNBERT = {
    "model_type": "modernbert",
    "local_attention": 16,
    **{f"{role}_token_id": number for role, number in {"pad": 0, "cls": 2, "bos": 2, "sep": 3, "eos": 3}.items()},
}
FAST_CONFIGS = {
    "bert": {"model_type": "bert"},
    "roberta": {"model_type": "roberta", "pad_token_id": 1, "type_vocab_size": 2},
    "electra": {"model_type": "electra", "embedding_size": 16},
    "deberta": {"model_type": "deberta", **_DEBERTA},
    "deberta-projected": {"model_type": "deberta", **_DEBERTA, "embedding_size": 16, "type_vocab_size": 2},
    "deberta-near-and-absolute": {
        "model_type": "deberta",
        **_DEBERTA,
        "max_relative_positions": 8,
        "position_biased_input": True,
    },
    "distilbert": {"model_type": "distilbert", "hidden_dim": 48},
    "xlm-roberta": {"model_type": "xlm-roberta", "pad_token_id": 1},
    "mpnet": {"model_type": "mpnet"},
    "deberta-v3": _DEBERTA_V3,
    "deberta-v3-far": {**_DEBERTA_V3, "max_relative_positions": 40},
    "modernbert": _MODERNBERT,
    "modernbert-mean": {
        **_MODERNBERT,
        "classifier_pooling": "mean",
        **{f"{part}_bias": True for part in ("norm", "attention", "mlp", "classifier")},
    },
}
STOCK_CONFIGS = {
    "xlnet": {"model_type": "xlnet", "d_model": 32, "n_layer": 3, "n_head": 4, "d_inner": 48},
    "deberta-absolute": {"model_type": "deberta", **_SIZES},
    "deberta-v2-with-convolution": {**_DEBERTA_V3, **_SIZES, "conv_kernel_size": 3},
    "bert-with-relu": {"model_type": "bert", **_SIZES, "hidden_act": "relu"},
}
NEWER_FAMILIES = ("distilbert", "xlm-roberta", "mpnet", "deberta-v3", "modernbert")


def stock_model(name, auto_class=transformers.AutoModel, **more):
    """A small model of transformers' own, with no zero or one among its weights to hide a fault."""
    values = STOCK_CONFIGS.get(name) or _SIZES | FAST_CONFIGS[name]
    torch.manual_seed(0)
    model = auto_class.from_config(transformers.AutoConfig.for_model(vocab_size=VOCAB, **values | more))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model.eval()


MODERN = ("rotary=true", "pre_norm=true", "gated_ffn=true")


def settings_of(preset, *assignments):
    return Pretraining.of(PRESETS[preset].settings, Pretraining.parse(TINY), Pretraining.parse(assignments))


def disturbed(model):
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model.eval()


def objective(preset, *assignments):
    settings = settings_of(preset, *assignments)
    torch.manual_seed(0)
    return disturbed(build_objective(Shape.of(settings, VOCAB, 0, True), settings))


EXAMPLES = ROOT / "docs" / "examples"
PLUGIN_IMPORTS = "import torch\nfrom sb.trainers.plugin import *\n"
PLAIN = """
@attention("plain")
class Plain(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.one = torch.ones(())

    def forward(self, q, k, v, bias):
        context = self.one * torch.nn.functional.scaled_dot_product_attention(q, k, v, bias.clone())
        bias[..., 0] -= 5  # which must not reach the next layer
        return context
"""
COUNTING = """
@objective("counting")
class Counting(ReplacedTokens):
    def __init__(self, shape, settings):
        super().__init__(shape, settings)
        self.register_buffer("seen", torch.zeros(()))
        self.register_buffer("awkward", torch.rand(2, 3).bfloat16().T)

    def loss(self, batch):
        return super().loss(batch) * self.seen.add_(1).sqrt()
"""
HALVED = """
@objective("halved")
class Halved(MaskedTokens):
    def __init__(self, shape, settings):
        super().__init__(shape, settings)
        self.head = torch.nn.Linear(4, 4)
        torch.nn.init.zeros_(self.head.weight)

    def token_loss(self, x, batch):
        return super().token_loss(x, batch) / 2
"""


def bare_spec(task):
    """As much of a search as its winner needs."""
    search = {"settings": {"seq_len": 32}, "space": {}, "seed": 0, "prune": False}
    return FinetuneSpec(model=Weights("model"), task=task, suite=GLUE, data=None, **search)
