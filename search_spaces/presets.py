"""The paper's five models, and how each kind of model is finetuned."""

import math
from dataclasses import dataclass

from sb.search_spaces.settings import Finetuning, Value
from sb.search_spaces.spaces import Choice, Range, Space, extremes

OPENWEBTEXT = "Skylion007/openwebtext"


@dataclass(frozen=True)
class Search:
    """A finetuning search: its space, and the settings of its first trial."""

    space: Space
    first: dict[str, Value]


@dataclass(frozen=True)
class Preset:
    tokenizer: str
    settings: dict[str, Value]  # where pretraining differs from the defaults of `Pretraining`


FEWEST_STEPS = 100  # about, of the shortest trial on a task of one's own
_EPOCHS = (3, 10)
_SCHEDULES: Space = {"batch_size": Choice((16, 32)), "epochs": Choice(_EPOCHS)}
SEARCHES = {
    "mlm": Search({"lr": Range(1e-5, 5e-5, log=True), **_SCHEDULES}, {"lr": 5e-5}),
    "rtd": Search(
        {"lr": Range(1e-4, 3e-4, log=True), "layer_decay": Choice((0.9, 0.8, 0.7)), **_SCHEDULES},
        {"lr": 3e-4, "layer_decay": 0.8, "bias_correction": False},
    ),
}

_BY_KIND: dict[str, tuple[Space, dict[str, Value]]] = {
    "tokens": ({"epochs": Choice((5, 10))}, {"epochs": 10, "batch_size": 16}),
    "multilabel": ({"class_weight": Choice(("none", "sqrt"))}, {"fit_threshold": True}),
    "qa": ({"epochs": Choice((2, 3))}, {"batch_size": 16}),
    "choice": ({"batch_size": Choice((8, 16))}, {"batch_size": 16}),
}


def search_by_size(hidden: int) -> Search:
    """For a model that `sb` did not pretrain. Wider models want lower rates."""
    lr = 3e-4 if hidden <= 256 else 1e-4 if hidden <= 512 else 3e-5 if hidden <= 768 else 2e-5
    return Search({"lr": Range(1e-5, 5e-4, log=True), "layer_decay": Choice((1.0, 0.9, 0.8)), **_SCHEDULES}, {"lr": lr})


def student_search(hidden: int) -> Search:
    """A student is as delicate as its teacher, however narrow it is: at 3e-4 one from MiniLM lost all that it knew."""
    usual = search_by_size(max(hidden, 512))
    return Search({**usual.space, "lr": Range(2e-5, 2e-4, log=True)}, usual.first)


def suited(search: Search, kind: str) -> Search:
    """Tags are learned slowly, a set of questions is many windows long, and a choice's batch has every option."""
    space, first = _BY_KIND.get(kind, ({}, {}))
    return Search(search.space | space, search.first | first)


def with_enough_steps(search: Search, rows: int) -> Search:
    """Three epochs of a few hundred rows end before a model has learned anything, so they are lengthened."""
    usual = [int(count or 0) for count in extremes(search.space["epochs"])]
    stretch = FEWEST_STEPS / (usual[0] * math.ceil(rows / int(search.first.get("batch_size") or Finetuning.batch_size)))
    if stretch <= 1:
        return search
    epochs = tuple(round(count * stretch) for count in usual)
    return Search({**search.space, "epochs": Choice(epochs)}, search.first | {"epochs": epochs[0]})


_WORDPIECE = "google-bert/bert-base-uncased"
_MLM: dict[str, Value] = {"steps": 1_450_000}
_RTD: dict[str, Value] = {
    "objective": "rtd",
    "embedding": 128,
    "mask_token_rate": 0.85,
    "random_token_rate": 0.0,
    "bias_correction": False,
}
PRESETS = {
    # The paper's 14M parameters need ELECTRA's projected embedding; without it BERT has 17.5M.
    "bert": Preset(_WORDPIECE, {**_MLM, "embedding": 128}),
    "roberta": Preset("FacebookAI/roberta-base", {**_MLM, "architecture": "roberta", "input_form": "contiguous"}),
    "deberta": Preset(
        "microsoft/deberta-base",
        {**_MLM, "architecture": "deberta", "input_form": "contiguous", "mask_decoder": True},
    ),
    "electra": Preset(_WORDPIECE, _RTD),
    "electra_deberta": Preset(_WORDPIECE, {**_RTD, "architecture": "deberta"}),
}


def preset_name(text: str) -> str | None:
    """The preset that `text` spells, as in `ELECTRA-DeBERTa`."""
    name = text.strip().lower().replace("-", "_")
    return name if name in PRESETS else None
