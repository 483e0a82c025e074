import pytest
import tomli_w

from support import TINY


@pytest.fixture
def study(language, tmp_path):
    """Writes a study of tiny models beside links to the data, and returns its path. Keywords replace its tables."""
    for name in ("corpus.txt", "tokenizer", "glue"):
        (tmp_path / name).symlink_to(language / name)

    def write(**tables):
        tiny = {key: int(value) for key, value in (item.split("=") for item in TINY)} | {"layers": 1}
        text = {"model": "bert", "corpus": "corpus.txt", "tokenizer": "tokenizer", "steps": 2, "milestones": "none"}
        quick = {"seq_len": 32, "epochs": 1, "batch_size": 32}
        usual = {
            "name": "places",
            "pretrain": text | {"set": tiny} | tables.pop("pretrain", {}),
            "variants": {"absolute": {}, "rotary": {"set": {"rotary": True}}},
            "finetune": {"task": ["rte", "stsb"], "data": "glue", "trials": 1, "set": quick}
            | tables.pop("finetune", {}),
        }
        (tmp_path / "study.toml").write_text(tomli_w.dumps(usual | tables))
        return tmp_path / "study.toml"

    return write
