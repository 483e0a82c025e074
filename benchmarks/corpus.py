"""Measures corpus preparation: CPU time beside the bare batch encoder's, and peak memory, by size and form of text.

python benchmarks/corpus.py --corpus FOLDER_OF_TXT --megabytes 20 200

Each corpus is one file that repeats the folder's text, with a number on each document so that no shard repeats. Each
runs in a process of its own, which has imported all that the worker does.
"""

import argparse
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import sb.trainers.jobs.trial  # noqa: F401  # so that its memory counts
from sb.search_spaces.settings import Pretraining
from sb.trainers import hub
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.corpus.masking import Masker
from sb.trainers.data.corpus.passages import open_sample
from sb.trainers.data.corpus.sample import draw_sample, recall_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources, sample_text
from sb.trainers.data.sequences import chunks
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.messages import finish

_BARE_CHARACTERS = 3_000_000


def _numbered(corpus: Path) -> Iterator[str]:
    return (f"{number} {text}" for number, text in enumerate(cycle(sample_text(str(corpus), 10**9))))


def _chinese(_: Path) -> Iterator[str]:
    """Common characters at random, with no space and no full stop."""
    characters = "的一是不了人我在有他中大上国个到说子和你地出道也时年得就那要下以生会自着去之过家学"
    return ("".join(random.Random(seed).choices(characters, k=1000)) for seed in count())


FORMS: dict[str, Callable[[Path], Iterator[str]]] = {
    "text": lambda corpus: (f"{text}\n\n" for text in _numbered(corpus)),
    "one-line": lambda corpus: (text.replace("\n", " ") + " " for text in _numbered(corpus)),
    "long-records": lambda corpus: (
        json.dumps({"text": "\n".join(islice(texts, 100))}) + "\n" for texts in cycle([_numbered(corpus)])
    ),
    "chinese": _chinese,
}


def bare_seconds(file: Path, tokenizer: Tokenizer) -> float:
    """CPU seconds a megabyte, on lines of ordinary length that are in memory already, with the result thrown away."""
    lines = [line for text in sample_text(str(file), _BARE_CHARACTERS) for line in text.split("\n")]
    lines = [line[part] for line in lines for part in chunks(len(line), 2000)]
    start = time.process_time()
    for part in chunks(len(lines), 1000):
        tokenizer.backend.encode_batch_fast(lines[part], add_special_tokens=False)
    return (time.process_time() - start) / sum(len(line.encode()) + 1 for line in lines) * 1e6


def peak_megabytes() -> float:
    """Of this process alone: `getrusage` would count its parent's too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def prepare(file: Path, name: str) -> tuple[float, ...]:
    tokenizer = Tokenizer(hub.tokenizer_folder(name), 128)
    cache, idle = ShardCache(file.parent, tokenizer), peak_megabytes()
    start, began = time.process_time(), time.perf_counter()
    key = finish(draw_sample(cache, corpus_sources(str(file)), 10**12)).key
    seconds, wall = time.process_time() - start, time.perf_counter() - began
    peak, bare, start = peak_megabytes(), bare_seconds(file, tokenizer), time.process_time()
    sample = recall_sample(cache, key)
    assert sample
    corpus = Corpus.of(open_sample(cache, sample), None, tokenizer, pairs=True)
    opening, masker, settings = time.process_time() - start, Masker(tokenizer), Pretraining()
    start = time.process_time()
    for step in range(900_000, 900_200):
        rng = np.random.default_rng(step)
        masker(corpus.batch(0, step, settings, rng), rng, settings, step)
    return seconds, bare, wall, idle, peak, opening, (time.process_time() - start) / 200 * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--forms", choices=FORMS, nargs="+", default=list(FORMS))
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    args = parser.parse_args()
    print("| Form | MB | MB/s | CPU s | Of `encode_batch_fast`'s | MB before | Peak MB | Opening | Masked batch |")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for form in args.forms:
            for megabytes in args.megabytes:
                with tempfile.TemporaryDirectory() as folder:
                    with (path := Path(folder, "text")).open("wb") as file:
                        texts = FORMS[form](args.corpus.resolve())
                        while file.tell() < megabytes * 1e6:
                            file.write(next(texts).encode())
                    size = path.stat().st_size / 1e6
                    seconds, bare, wall, idle, peak, opening, batch = pool.submit(
                        prepare, path, args.tokenizer
                    ).result()
                speed = f"{size / wall:.1f} | {seconds:.1f} | {seconds / size / bare:.0%}"
                rest = f"{idle:.0f} | {peak:.0f} | {opening:.2f} s | {batch:.1f} ms"
                print(f"| {form} | {size:,.0f} | {speed} | {rest} |", flush=True)


if __name__ == "__main__":
    main()
