"""Arranges a corpus so that reading the same share of each source gives a fair sample of the whole. Needs no torch."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.specs import PretrainSpec
from sb.trainers.data.corpus.hub_parts import hub_parts
from sb.trainers.data.corpus.listing import Listing, list_corpus, stamp
from sb.trainers.data.corpus.parts import Source, file_parts

SOURCES = 32  # about as many stretches of the corpus are sampled apart
PART_BYTES = 256 << 10
SOURCE_BYTES = 4_000_000  # at least. A corpus of no more is always read whole, and so is left in its order
_MOST_SMALL_PARTS = 20_000
_NAMED = 50
_GOLDEN = (5**0.5 - 1) / 2


def corpus_sources(corpus: str, without: str | None = None, source_bytes: int | None = None) -> list[Source]:
    """Neighbouring parts make up a source, which visits them in a spread order. A large part is a source by itself."""
    source_bytes = source_bytes or SOURCE_BYTES
    listing, part_bytes = local_listing(corpus, without), min(PART_BYTES, source_bytes)
    if listing and part_bytes < PART_BYTES:  # a small sample of a large corpus must not list millions of parts
        part_bytes = max(part_bytes, sum(stamp(file)[1] for file in listing.files) // _MOST_SMALL_PARTS)
    parts = file_parts(listing.files, part_bytes) if listing else hub_parts(corpus, SOURCES)
    total = sum(part.size for part in parts)
    if total <= source_bytes:
        whole = file_parts(listing.files, 1 << 60) if listing else parts
        return [_joined(whole)]
    groups: list[list[Source]] = []
    group, size = list[Source](), 0.0
    for part in parts:
        if part.size > max(2 * part_bytes, total / (2 * SOURCES)):
            groups.append([part])
            continue
        if not group or size >= max(source_bytes, total / SOURCES):
            group, size = [], 0
            groups.append(group)
        group.append(part)
        size += part.size
    return [_joined(_spread(group)) for group in _spread(groups)]


def sample_text(corpus: str, characters: int) -> Iterator[str]:
    """Documents from all over the corpus, or all of them, with about that many characters in all."""
    sources = corpus_sources(corpus, source_bytes=max(characters // SOURCES, 1 << 14))
    if not Path(corpus).is_absolute():
        sources = sources[: 1 + characters // SOURCE_BYTES]  # each costs a download
    left, size = float(characters), sum(source.size for source in sources)
    is_whole = size <= characters
    for source in sources:
        quota = left if is_whole or source.size >= size else left * source.size / size
        size -= source.size
        for document in source.documents():
            if quota < 1:
                break
            yield (text := document[: int(quota)])
            quota, left = quota - len(text), left - len(text)


def local_listing(corpus: str, without: str | None = None) -> Listing | None:
    """None for a corpus on the Hub."""
    if corpus == without:
        raise InputError(f"{corpus} is the evaluation corpus too. Leave out --eval-corpus to hold some of it out.")
    if not Path(corpus).is_absolute():
        return None
    return list_corpus(Path(corpus), Path(without) if without and Path(without).is_absolute() else None)


def skipped_notes(corpus: str, without: str | None = None) -> list[str]:
    """For the user: the files of a folder that are not read, and why."""
    listing = local_listing(corpus, without)
    reasons = (
        {"as no text of the corpus": listing.skipped, "as the evaluation corpus": listing.held_out} if listing else {}
    )
    notes = []
    for reason, files in reasons.items():
        if names := [str(file.relative_to(corpus)) for file in files]:
            more = f", and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
            notes.append(f"Left out of training {reason}: {', '.join(names[:_NAMED])}{more}.")
    return notes


def files_fingerprint(spec: PretrainSpec) -> str:
    """Changes when the pretraining's local text or tokenizer may have. It reads neither, so it is quick."""
    listings = [local_listing(spec.corpus, spec.eval_corpus), local_listing(spec.eval_corpus or "")]
    files = [file for listing in listings if listing for file in listing.files]
    if (folder := Path(spec.tokenizer or "")).is_absolute():
        files += [file for file in sorted(folder.glob("[!.]*")) if file.is_file()]
    return fingerprint(list(map(stamp, files)))


def _spread[T](items: Sequence[T]) -> list[T]:
    """An order in which the first few, however few, lie evenly over all the items."""
    return [items[index] for index in sorted(range(len(items)), key=lambda index: (index + 1) * _GOLDEN % 1)]


def _joined(parts: list[Source]) -> Source:
    return Source(
        fingerprint([part.identity for part in parts]),
        max(1, sum(part.size for part in parts)),
        lambda: chain.from_iterable(part.documents() for part in parts),
    )
