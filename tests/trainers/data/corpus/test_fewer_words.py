import pytest

from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.corpus.fewer_words import with_fewer_words
from sb.trainers.data.corpus.new_tokenizer import train_on
from sb.trainers.data.corpus.passages import open_sample
from sb.trainers.data.corpus.sample import draw_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.messages import finish

GREEK = str.maketrans("aeioukrlsnmt", "αειουκρλσνμτ")


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_the_corpus_is_split_as_before_and_another_script_goes(kind, language, tmp_path):
    documents = (language / "corpus.txt").read_text().splitlines()[:150]
    train_on(iter(documents + [text.translate(GREEK) for text in documents]), kind, 900, False, tmp_path / "both")
    before = Tokenizer(tmp_path / "both", 32)
    shards = ShardCache(tmp_path, before)
    sample = finish(draw_sample(shards, corpus_sources(str(language / "corpus.txt")), 0))
    stock, note = with_fewer_words(Corpus.of(open_sample(shards, sample), None, before, True), 800)
    stock.save_pretrained(tmp_path / "fewer")
    after = Tokenizer(tmp_path / "fewer", 32)

    assert len(after) < 0.85 * len(before)
    assert f"keeps {len(after)} of its teacher's {len(before)} tokens" in note
    for pair in zip(documents[:20], documents[20:], strict=False):
        old, new = (side.backend.encode(*pair) for side in (before, after))
        assert list(map(after.backend.id_to_token, new.ids)) == list(map(before.backend.id_to_token, old.ids))
        assert new.type_ids == old.type_ids
    old, new = (side.backend.encode(documents[0].translate(GREEK)).ids for side in (before, after))
    assert len(new) > len(old) or after.stock.unk_token_id in new
