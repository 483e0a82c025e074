import pytest

from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.submit import add_finetune
from sb.search_spaces.tasks import TASKS
from support import stock_model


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
