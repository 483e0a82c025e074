"""Tokenizes a corpus once, into shards named by their text and the tokenizer.

A shard holds `tokens`, with the separator after each document, and `ends`, the offset past each separator. Finished
shards are never made again, which is all that resuming takes.
"""

import hashlib
import json
import shutil
from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from safetensors import safe_open
from safetensors.numpy import save_file

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import fingerprint
from sb.trainers.data.corpus.sources import Source
from sb.trainers.data.sequences import chunks
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import atomic
from sb.trainers.messages import TOKENIZING, Progress, Working

SHARD_CHARACTERS = 8 << 20  # about 2M tokens: seconds of work, and some 5,000 files for OpenWebText
_PIECE = 4096  # characters in one call of the tokenizer, so that one long book still keeps every core busy
_PIECES_AT_ONCE = 512
_BYTES_PER_TOKEN = 4  # of English text, for estimates
_SPARE_DISK = 256 << 20
_BEGUN = "-begun"  # marks the list of a source that is not finished, for the estimate of what is left


class Shard(NamedTuple):
    name: str
    tokens: int


class ShardCache:
    def __init__(self, cache: Path, tokenizer: Tokenizer) -> None:
        self.folder, self.tokenizer = cache / "corpus", tokenizer
        self.dtype = np.dtype(np.uint16 if len(tokenizer) <= 1 << 16 else np.uint32)
        self.separator = tokenizer.token_id("sep")

    def path(self, shard: Shard) -> Path:
        return self.folder / f"{shard.name}.safetensors"

    def recall(self, key: str) -> list[Shard] | None:
        """The list remembered under `key`, if all its shards are still there."""
        path = self.folder / f"{key}.json"
        shards = [Shard(*item) for item in json.loads(path.read_text())] if path.exists() else None
        return shards if shards is not None and all(self.path(shard).exists() for shard in shards) else None

    def remember(self, key: str, shards: list[Shard]) -> None:
        with atomic(self.folder / f"{key}.json") as draft:
            draft.write_text(json.dumps(shards))

    def prepare(self, sources: list[Source], wanted: int) -> Working[list[Shard]]:
        """The corpus's first shards: enough for `wanted` tokens, or all. Their fingerprint recalls them later."""
        with FileLock(self.folder / "lock"):
            keys = [fingerprint(source.identity, self.tokenizer.fingerprint) for source in sources]
            sizes = [source.size // _BYTES_PER_TOKEN for source in sources]
            expected = min(wanted, sum(sizes) or wanted)
            if all(sizes):
                cached = sum(
                    shard.tokens for key in keys for shard in self.recall(key) or self.recall(key + _BEGUN) or ()
                )
                self._check_disk(expected - cached)
            shards, done = [], 0
            yield Progress(TOKENIZING, 0, expected)
            with closing(item for pair in zip(sources, keys, strict=True) for item in self._shards(*pair)) as stream:
                for shard in stream:
                    shards.append(shard)
                    done += shard.tokens
                    yield Progress(TOKENIZING, done, max(done, expected))
                    if done >= wanted:
                        break
            self.remember(fingerprint(shards), shards)
            return shards

    def _check_disk(self, tokens: int) -> None:
        needed, free = tokens * self.dtype.itemsize + _SPARE_DISK, shutil.disk_usage(self.folder).free
        if tokens > 0 and needed > free:
            raise InputError(
                f"The tokenized corpus needs about {needed / 1e9:.1f} GB in {self.folder}, and {free / 1e9:.1f} GB "
                "are free. Make room, or use --home on a larger disk."
            )

    def _shards(self, source: Source, key: str) -> Iterator[Shard]:
        if (known := self.recall(key)) is not None:
            yield from known
            return
        shards = []
        for block in _blocks(source.documents()):
            shards.append(self._shard(block))
            self.remember(key + _BEGUN, shards)
            yield shards[-1]
        self.remember(key, shards)

    def _shard(self, documents: list[str]) -> Shard:
        digest = hashlib.sha256(self.tokenizer.fingerprint.encode())
        for document in documents:
            digest.update(document.encode() + b"\n\n")
        name = digest.hexdigest()[:24]
        path = self.path(Shard(name, 0))
        if not path.exists():
            self._check_disk(SHARD_CHARACTERS)  # estimates fall short for compressed files
            with atomic(path) as draft:
                save_file(self._tokenize(documents), draft)
        with safe_open(path, "np") as file:
            return Shard(name, file.get_slice("tokens").get_shape()[0])

    def _tokenize(self, documents: list[str]) -> dict[str, np.ndarray]:
        cut = [list(_pieces(document)) for document in documents]
        pieces = [piece for parts in cut for piece in parts]
        last = set(np.cumsum([len(parts) for parts in cut]).tolist())
        tokens, ends, count = array("I"), [], 0

        def encode(part: slice) -> list[list[int]]:
            return [
                item.ids for item in self.tokenizer.backend.encode_batch_fast(pieces[part], add_special_tokens=False)
            ]

        # The tokenizer uses every core but frees the interpreter, so one batch is unpacked while the next is encoded.
        with ThreadPoolExecutor(2) as pool:
            for batch in pool.map(encode, chunks(len(pieces), _PIECES_AT_ONCE)):
                for ids in batch:
                    tokens.fromlist(ids)
                    count += 1
                    if count in last:
                        tokens.append(self.separator)
                        ends.append(len(tokens))
        return {"tokens": np.asarray(tokens).astype(self.dtype), "ends": np.array(ends, np.int64)}


def _blocks(documents: Iterable[str]) -> Iterator[list[str]]:
    block, size = [], 0
    for document in documents:
        block.append(document)
        size += len(document)
        if size >= SHARD_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def _pieces(document: str) -> Iterator[str]:
    """Cut just before a space that follows a word, which changes no token."""
    start = 0
    while (cut := document.find(" ", start + _PIECE)) > 0:
        while document[cut - 1].isspace():
            cut -= 1
        if cut <= start:
            break
        yield document[start:cut]
        start = cut
    yield document[start:]
