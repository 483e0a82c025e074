"""Tokenizes each source once, into shards named by their text and the tokenizer.

A shard holds `tokens`, with the separator after each document; `ends`, the offset past each separator; and `sentences`,
the offset past each sentence, which includes `ends`. Finished shards are never made again, which is all that resuming
takes.
"""

import hashlib
import json
import shutil
from array import array
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import fingerprint
from sb.trainers.data.corpus.parts import Source
from sb.trainers.data.corpus.sentences import sentences
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import atomic

# Bytes of text. A source's shards grow from one to the other, so a small sample is quick and a large one has few files.
FIRST_SHARD, LARGEST_SHARD = 256 << 10, 8 << 20
_BATCH = 128 << 10  # characters given to the tokenizer at once
_SPARE_DISK = 256 << 20
_FORMAT = 2


class Shard(NamedTuple):
    name: str
    tokens: int
    text: int  # bytes


class ShardCache:
    def __init__(self, cache: Path, tokenizer: Tokenizer) -> None:
        self.folder, self.tokenizer = cache / "corpus", tokenizer
        self.dtype = np.dtype(np.uint16 if len(tokenizer) <= 1 << 16 else np.uint32)
        self.separator = tokenizer.token_id("sep")
        self.keep_newlines = len({tuple(tokenizer.backend.encode(f"a{space}a").ids) for space in " \n"}) > 1

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    def recall(self, key: str) -> list[list[Any]] | None:
        """The list remembered under `key`, if the shards whose names begin its items are all still there."""
        path = self.folder / f"{key}.json"
        items = json.loads(path.read_text()) if path.exists() else None
        return items if items is not None and all(self.path(item[0]).exists() for item in items) else None

    def remember(self, key: str, items: Iterable[tuple[object, ...]]) -> None:
        self._write(self.folder / f"{key}.json", lambda draft: draft.write_text(json.dumps(list(items))))

    def lock(self, source: Source) -> FileLock:
        """To hold while reading `shards`, so that two jobs do not both tokenize the source."""
        return FileLock(self.folder / f"{self._key(source)}.lock", thread_local=False)

    def known(self, source: Source) -> tuple[list[Shard], bool]:
        """The shards that the source has so far, and whether those are all."""
        whole = self.recall(self._key(source))
        return [Shard(*item) for item in whole or self.recall(f"{self._key(source)}-begun") or ()], whole is not None

    def shards(self, source: Source) -> Iterator[Shard]:
        """The source is opened only when the known ones run out."""
        shards, is_whole = self.known(source)
        yield from shards
        if is_whole:
            return
        for number, block in enumerate(_blocks(source.documents())):
            if number == len(shards):
                shards.append(self._shard(block))
                self.remember(f"{self._key(source)}-begun", shards)
                yield shards[-1]
        self.remember(self._key(source), shards)

    def document_end(self, shard: Shard, share: float) -> int:
        """The end of the document that lies `share` of the way through the shard."""
        if share >= 1 or not shard.tokens:
            return shard.tokens
        with safe_open(self.path(shard.name), "np") as file:
            ends = file.get_tensor("ends")
        return int(ends[ends.searchsorted(share * shard.tokens)])

    def check_disk(self, tokens: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        # Sentences' offsets add about a tenth.
        needed, free = 1.1 * tokens * self.dtype.itemsize + _SPARE_DISK, shutil.disk_usage(self.folder).free
        if tokens > 0 and needed > free:
            raise InputError(
                f"The tokenized corpus needs about {needed / 1e9:.1f} GB in {self.folder}, and {free / 1e9:.1f} GB "
                "are free. Make room, or use --home on a larger disk."
            )

    def _key(self, source: Source) -> str:
        return fingerprint(_FORMAT, source.identity, self.tokenizer.fingerprint)

    def _write(self, path: Path, write: Callable[[Path], object]) -> None:
        """Copies of a corpus are different sources with the same shards, so two jobs may write one file."""
        with FileLock(self.folder / f"{path.name[0]}.lock"), atomic(path) as draft:
            write(draft)

    def _shard(self, documents: list[str]) -> Shard:
        digest, size = hashlib.sha256(f"{_FORMAT} {self.tokenizer.fingerprint}".encode()), 0
        for document in documents:
            digest.update(text := document.encode() + b"\n\n")
            size += len(text)
        name = digest.hexdigest()[:24]
        if not self.path(name).exists():
            self.check_disk(size)  # in case the estimate fell short
            arrays = self._tokenize(documents)
            self._write(self.path(name), lambda draft: save_file(arrays, draft))
        with safe_open(self.path(name), "np") as file:
            return Shard(name, file.get_slice("tokens").get_shape()[0], size)

    def _tokenize(self, documents: list[str]) -> dict[str, NDArray[Any]]:
        # The tokenizer uses every core but frees the interpreter, so other batches are cut and unpacked meanwhile.
        with ThreadPoolExecutor(2) as pool:
            batches = pool.map(self._encode, self._batches(documents))
            tokens, lengths, is_last = (np.concatenate(parts) for parts in zip(*batches, strict=True))
        offsets = np.cumsum(lengths)
        ends = np.unique(offsets[is_last & (offsets > 0)])  # a document that gives no token gets no separator
        offsets = np.unique(offsets[offsets > 0])
        return {
            "tokens": np.insert(tokens, ends, self.separator),
            "ends": ends + np.arange(1, len(ends) + 1),
            "sentences": (offsets + ends.searchsorted(offsets, "right")).astype(np.int32),
        }

    def _batches(self, documents: list[str]) -> Iterator[tuple[list[str], list[int]]]:
        """Sentences, and which of them end a document."""
        texts, last, size = list[str](), list[int](), 0
        for document in documents:
            for sentence in sentences(document, self.keep_newlines):
                if size >= _BATCH:
                    yield texts, last
                    texts, last, size = [], [], 0
                texts.append(sentence)
                size += len(sentence)
            last.append(len(texts) - 1)
        yield texts, last

    def _encode(self, batch: tuple[list[str], list[int]]) -> tuple[NDArray[Any], ...]:
        texts, last = batch
        encodings, tokens = self.tokenizer.backend.encode_batch_fast(texts, add_special_tokens=False), array("I")
        for encoding in encodings:
            tokens.fromlist(encoding.ids)
        is_last = np.zeros(len(texts), bool)
        is_last[last] = True
        return np.asarray(tokens).astype(self.dtype), np.fromiter(map(len, encodings), np.int64), is_last


def _blocks(documents: Iterable[str]) -> Iterator[list[str]]:
    block, size, before = [], 0, 0
    for document in documents:
        block.append(document)
        size += len(document.encode())
        if size >= min(max(FIRST_SHARD, before / 2), LARGEST_SHARD):
            yield block
            block, size, before = [], 0, before + size
    if block:
        yield block
