"""A tokenizer as far as queueing needs it. The usual ones are read without transformers, which is slow to import."""

from collections.abc import Sequence
from pathlib import Path

import tokenizers
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

from sb.search_spaces.settings import MAX_POSITIONS
from sb.search_spaces.vocabularies import lowers_case, stated_options


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        backend = _plain_backend(folder)
        # What looks unusual is read as the run will read it, so that no job is refused on the strength of a short cut.
        if backend is None or not _starts_with_special(backend):
            from sb.trainers.data.tokenizer import Tokenizer

            backend = Tokenizer(folder, MAX_POSITIONS).backend
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        self.backend, self.size = backend, backend.get_vocab_size()
        self.starts_with_special = _starts_with_special(backend)
        self.marks_segments = any(backend.encode("a", "b").type_ids)

    def has(self, *tokens: str) -> bool:
        return any(self.backend.token_to_id(token) is not None for token in tokens)

    def measure(self, rows: Sequence[tuple[str, ...]]) -> tuple[list[int], float]:
        """Each row's length with its special tokens, and the share of the other tokens that are unknown."""
        names = ("[UNK]", "<unk>", getattr(self.backend.model, "unk_token", None) or "[UNK]")
        unknown_ids = {token for name in names if (token := self.backend.token_to_id(name)) is not None}
        encodings = self.backend.encode_batch_fast([row if len(row) == 2 else row[0] for row in rows])
        unknown = sum(item.ids.count(token) for item in encodings for token in unknown_ids)
        ordinary = sum(item.special_tokens_mask.count(0) for item in encodings)
        return list(map(len, encodings)), unknown / max(1, ordinary)


def _starts_with_special(backend: tokenizers.Tokenizer) -> bool:
    return bool(backend.encode("a").special_tokens_mask[:1] == [1])


def _plain_backend(folder: Path) -> tokenizers.Tokenizer | None:
    try:
        if (folder / "tokenizer.json").exists():
            return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        if stated_options(folder).get("tokenizer_class", "BertTokenizer").removesuffix("Fast") == "BertTokenizer":
            bert = BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=lowers_case(folder))
            return tokenizers.Tokenizer.from_str(bert.to_str())
    except Exception:  # the full load says what is wrong
        return None
    return None
