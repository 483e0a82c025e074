import string

import pytest

from sb.scheduler.api import Bench
from support import stock_model

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@pytest.fixture
def model(tmp_path):
    """Saves a small checkpoint whose tokenizer is a bare vocab.txt: single letters, and pieces that go on a word."""

    def save(name="bert", letters=string.ascii_lowercase, **config):
        stock_model(name, **config).save_pretrained(folder := tmp_path / name)
        tokens = [*SPECIAL, *letters, *(f"##{letter}" for letter in letters), "."]
        (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
        return folder

    return save


@pytest.fixture
def finetune(language):
    return lambda model, **options: Bench().finetune(model, "rte", data=language / "glue", **options)
