import numpy as np
import pytest
import torch

from corpora import prepared
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.finetune import Examples, Finetune, TaskData
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.shape import Shape
from sb.trainers.pretrain import Pretrain
from support import TINY, VOCAB, random_inputs


@pytest.fixture(scope="session")
def workload(language, tokenizer, tmp_path_factory):
    text = prepared(language / "corpus.txt", tokenizer, tmp_path_factory.mktemp("cache"))
    rng = np.random.default_rng(0)
    train = Examples(Encoded(random_inputs(rng.integers(2, 90, 61)), rng.integers(0, 2, 61).astype(float)), [], [])

    def make(kind, execution, **changes):
        shared = {"execution": execution, "precision": "fp32", "warmup_steps": 1, "lr": 1e-3} | changes
        settings = Pretraining.of(PRESETS.get(kind, PRESETS["electra_deberta"]).settings, Pretraining.parse(TINY))
        settings = Pretraining.of(vars(settings), {"steps": 10}, shared if kind in PRESETS else {})
        torch.manual_seed(0)
        model = build_objective(Shape.of(settings, VOCAB, 0, True), settings)
        if kind in PRESETS:
            return Pretrain(model, Corpus.of(text, None, tokenizer, settings.input_form == "pair"), settings, 0)
        weights = FastWeights(model.encoder.shape, model.encoder.state_dict())
        finetuning = Finetuning.of({"batch_size": 8, "layer_decay": 0.8}, shared)
        return Finetune(weights, TaskData(TASKS["rte"], {"train": train}, Facts()), finetuning, 0)

    return make
