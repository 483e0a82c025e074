"""Cuts a tokenizer's vocabulary down to what a corpus needs. A multilingual table is larger than a whole student."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import tokenizers

from sb.trainers.data.corpus.corpus import Corpus


def with_fewer_words(corpus: Corpus, size: int) -> tuple[Any, str]:
    """A tokenizer of about `size` tokens at most, and a note on what that does to held-out text."""
    tokenizer = corpus.train.tokenizer
    data = json.loads(tokenizer.backend.to_str())
    kept = sorted(_chosen(corpus, data["model"], size))
    _renumber(data, {str(tokenizer.backend.id_to_token(old)): new for new, old in enumerate(kept)})
    backend = tokenizers.Tokenizer.from_str(json.dumps(data))

    held = corpus.held_out(np.random.default_rng(0)).ids
    held = held[~np.isin(held, tokenizer.special)]
    again = backend.encode(tokenizer.backend.decode(held.tolist()), add_special_tokens=False).tokens
    note = (
        f"The student keeps {len(kept):,} of its teacher's {len(tokenizer):,} tokens. In held-out text, "
        f"{1 - np.isin(held, kept).mean():.2%} of the teacher's tokens are now spelled in smaller pieces or lost, and "
        f"{again.count(tokenizer.stock.unk_token) / max(1, len(again)):.2%} of the student's are unknown. "
        "Text in another script will be unknown."
    )
    return tokenizer.stock_with(backend), note


def _chosen(corpus: Corpus, model: dict[str, Any], size: int) -> set[int]:
    """The special tokens and the corpus's characters; its tokens, commonest first; then others in its characters."""
    tokenizer, counts = corpus.train.tokenizer, corpus.counts
    numbers, prefix = tokenizer.backend.get_vocab(), model.get("continuing_subword_prefix") or ""
    letters = {letter for token, number in numbers.items() if counts[number] for letter in token} | set(prefix)
    halves = {a + b.removeprefix(prefix): (a, b) for a, b in reversed(model.get("merges", []))}

    def with_parts(token: str) -> Iterator[int]:
        """BPE reaches a token only through those that it is merged from."""
        if numbers[token] not in kept:
            yield numbers[token]
            for half in halves.get(token, ()):
                yield from with_parts(half)

    def rank(token: str) -> tuple[bool, int, int]:
        return len(token.removeprefix(prefix)) > 1, -counts[numbers[token]], numbers[token]

    kept = set(tokenizer.special.tolist())
    if "merges" in model:  # it drops a character that it lacks without a sign
        kept |= {number for token, number in numbers.items() if len(token) == 1 or token.startswith("<0x")}
    for token in sorted(filter(letters.issuperset, numbers), key=rank):
        if len(kept) >= size:
            break
        kept.update(list(with_parts(token)))
    return kept


def _renumber(data: dict[str, Any], numbers: dict[str, int]) -> None:
    """Changes a `tokenizer.json` in place to have only these tokens, under these numbers."""
    model = data["model"]
    if model["type"] == "Unigram":
        model["unk_id"] = numbers[model["vocab"][model["unk_id"]][0]]
        scores = dict(model["vocab"])
        model["vocab"] = [[token, scores.get(token, 0.0)] for token in numbers]
    else:
        model["vocab"] = numbers
    if "merges" in model:
        prefix = model["continuing_subword_prefix"] or ""
        model["merges"] = [[a, b] for a, b in model["merges"] if {a, b, a + b.removeprefix(prefix)} <= numbers.keys()]
    added = [item for item in data["added_tokens"] if item["content"] in numbers]
    data["added_tokens"] = [item | {"id": numbers[item["content"]]} for item in added]
    for processor in data["post_processor"].get("processors", [data["post_processor"]]):
        for special in processor.get("special_tokens", {}).values():
            special["ids"] = [numbers[token] for token in special["tokens"]]
        for role in {"cls", "sep"} & processor.keys():
            processor[role][1] = numbers[processor[role][0]]
