"""Tokenizes as much of a corpus as a job will read: the same share of every source."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from filelock import Timeout

from sb.search_spaces.cost import LEAST_SAMPLE
from sb.search_spaces.seeds import fingerprint
from sb.trainers.data.corpus.parts import Source
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.messages import TOKENIZING, Progress, Working

_BYTES_PER_TOKEN = 4.5  # of English text, for a first guess
_MARGIN = 1.05  # on each guess, since a second one reads the sources again


class Slice(NamedTuple):
    """Whole documents of a shard."""

    name: str
    stop: int
    start: int = 0


class Sample(NamedTuple):
    key: str  # recalls it
    slices: list[Slice]  # the first `LEAST_SAMPLE` tokens are the same whatever the job's length
    share: float | None = None  # of the corpus, estimated; not known of one that was recalled


def recall_sample(cache: ShardCache, key: str) -> Sample | None:
    items = cache.recall(key)
    return None if items is None else Sample(key, [Slice(*item) for item in items])


def draw_sample(cache: ShardCache, sources: list[Source], wanted: int) -> Working[Sample]:
    """At least `wanted` tokens, or all. The result does not depend on what was in the cache."""
    size = sum(source.size for source in sources)
    expected = int(min(max(wanted, LEAST_SAMPLE), size / _BYTES_PER_TOKEN))
    cache.check_disk(expected - sum(shard.tokens for source in sources for shard in cache.known(source)[0]))
    readings, slices, done = [_Reading(cache, source) for source in sources], list[Slice](), 0
    share = 0.0
    yield Progress(TOKENIZING, 0, expected)
    for goal in (LEAST_SAMPLE, wanted):
        while done < goal and not all(reading.is_whole for reading in readings):
            share = _MARGIN * goal * (share / max(1, done) if share else _BYTES_PER_TOKEN / size)
            found = []
            for reading in readings:
                for item in reading.read_to(share):
                    if item:
                        found.append(item)
                        done += item[1].stop - item[1].start
                    yield Progress(TOKENIZING, done, max(done, expected))
            # The sources take turns, so that the start of the list is a fair sample too.
            slices += [item for _, item in sorted(found, key=lambda item: item[0])]
    cache.remember(key := fingerprint(slices), slices)
    return Sample(key, slices, done / max(1, sum(reading.all_tokens for reading in readings)))


@dataclass
class _Reading:
    """How far a source has been taken into the sample."""

    cache: ShardCache
    source: Source
    stops: dict[int, int] = field(default_factory=dict)  # for each shard, by its number
    is_whole: bool = False
    all_tokens: float = 0  # in the source, estimated

    def read_to(self, share: float) -> Iterator[tuple[float, Slice] | None]:
        """New slices, each with its place in the source. None gives the caller a chance to stop."""
        if self.is_whole:
            return
        lock, quota, text, tokens = self.cache.lock(self.source), share * self.source.size, 0, 0
        while True:
            with suppress(Timeout):
                lock.acquire(timeout=0.5)
                break
            yield None
        try:
            for number, shard in enumerate(self.cache.shards(self.source)):
                start, stop = self.stops.get(number, 0), self.cache.document_end(shard, (quota - text) / shard.text)
                self.stops[number] = stop
                yield (text / self.source.size, Slice(shard.name, stop, start)) if stop > start else None
                text, tokens = text + shard.text, tokens + shard.tokens
                if stop < shard.tokens or text > quota:
                    self.all_tokens = tokens * max(1, self.source.size / text)
                    return
            self.is_whole, self.all_tokens = True, tokens
        finally:
            lock.release()
