"""Whether a WordPiece vocabulary is for lower-cased text. transformers takes it to be, unless it is told otherwise."""

import json
from pathlib import Path
from typing import Any


def stated_options(folder: Path) -> dict[str, Any]:
    path = folder / "tokenizer_config.json"
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def lowers_case(folder: Path) -> bool:
    return bool(stated_options(folder).get("do_lower_case", True)) and not is_cased_unawares(folder)


def is_cased_unawares(folder: Path) -> bool:
    """No configuration speaks of case, and the vocabulary has capitals: more than an uncased one's few odd symbols."""
    if "do_lower_case" in stated_options(folder):
        return False
    if (folder / "vocab.txt").exists():
        tokens = (folder / "vocab.txt").read_text(encoding="utf-8", errors="replace").split("\n")
    elif (folder / "tokenizer.json").exists():
        whole = json.loads((folder / "tokenizer.json").read_bytes())
        return (whole.get("normalizer") or {}).get("lowercase") is False
    else:
        return False
    words = [token for token in tokens if token.removeprefix("##").isalpha()]
    return sum(word != word.lower() for word in words) > len(words) / 100
