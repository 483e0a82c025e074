"""`sb tokenizer train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from sb.cli.output import show


class Kind(StrEnum):
    wordpiece = "wordpiece"
    bpe = "bpe"
    unigram = "unigram"


def train(
    corpus: Annotated[str, Option(metavar="PATH|HUB_ID", help="The text to learn from.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[Kind, Option(case_sensitive=False, help="The algorithm. bpe is byte-level.")] = Kind.wordpiece,
    vocab_size: Annotated[int, Option(min=16, max=1_000_000, help="The most tokens to keep.")] = 30_522,
    lowercase: Annotated[bool, Option(help="Fold letter case.")] = True,
    sample_mb: Annotated[int, Option(min=1, help="Millions of characters to read, at most.")] = 200,
) -> None:
    """Train a tokenizer, for `sb queue add pretrain --tokenizer DIR`."""
    from sb.scheduler.naming.locations import corpus_reference
    from sb.trainers.files import empty_target

    source, target = corpus_reference("--corpus", corpus), empty_target(out)
    from sb.trainers.data.corpus.new_tokenizer import train_tokenizer

    size = train_tokenizer(source, kind, vocab_size, lowercase, sample_mb * 1_000_000, target)
    show(f"Wrote a {kind} tokenizer of {size:,} tokens to {out}.")
