import pytest

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.search_spaces.tasks import TASKS
from support import TINY, stock_model


@pytest.fixture
def pretraining(store, language):
    def spec(preset, *assignments, **options):
        text = {"corpus": str(language / "corpus.txt"), "tokenizer": str(language / "tokenizer")}
        fixed = dict(item.split("=") for item in (*TINY, *assignments))
        request = PretrainRequest(model=preset, settings=list(map("=".join, fixed.items())), **text | options)
        return add_pretrain(store, request).spec

    return spec


@pytest.fixture
def finetuning(store, language, tokenizer, tmp_path):
    def spec(name, task, *assignments):
        stock_model(name).save_pretrained(tmp_path / name)
        tokenizer.stock.save_pretrained(tmp_path / name)
        request = FinetuneRequest(
            model=str(tmp_path / name), data=str(language / "glue"), settings=["seq_len=32", *assignments]
        )
        return add_finetune(store, request, [TASKS[task]])[0].spec

    return spec
