import pytest
import transformers

from sb.trainers.data.corpus import passages, sample, shards, sources
from sb.trainers.data.tokenizer import Tokenizer


@pytest.fixture(scope="session")
def counting(tmp_path_factory):
    """BERT's tokenizer, with the words d0 to d3999."""
    folder = tmp_path_factory.mktemp("counting")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *(f"d{number}" for number in range(4000))]
    transformers.BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    return Tokenizer(folder, 32)


@pytest.fixture
def small_scale(monkeypatch):
    """Limits at which a megabyte is a large corpus."""
    for module in (passages, sample):
        monkeypatch.setattr(module, "LEAST_SAMPLE", 30_000)
    monkeypatch.setattr(sources, "PART_BYTES", 2000)
    monkeypatch.setattr(sources, "SOURCE_BYTES", 100_000)
    monkeypatch.setattr(shards, "FIRST_SHARD", 10_000)


@pytest.fixture
def tokenized(monkeypatch):
    """A list that grows each time a shard is tokenized."""
    calls, original = [], shards.ShardCache._tokenize
    monkeypatch.setattr(shards.ShardCache, "_tokenize", lambda self, block: calls.append(1) or original(self, block))
    return calls
