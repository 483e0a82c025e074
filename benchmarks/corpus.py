"""Measures corpus preparation: peak memory at each size, and throughput beside the bare batch encoder.

python benchmarks/corpus.py --corpus FOLDER_OF_TXT --megabytes 20 200 2000

Larger sizes repeat the folder's text in one file, with a number on each document so that no shard repeats. Each size
runs in a process of its own, which has imported all that the worker does.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import sb.trainers.jobs.trial  # noqa: F401  # so that its memory counts
from sb.search_spaces.settings import Pretraining
from sb.trainers import hub
from sb.trainers.data.corpus.documents import corpus_files, file_documents
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.data.corpus.windows import Corpus, Windows
from sb.trainers.data.sequences import chunks
from sb.trainers.data.tokenizer import Tokenizer


def documents(corpus: Path) -> list[str]:
    return [document for file in corpus_files(corpus) for document in file_documents(file)]


def bare_speed(corpus: Path, name: str) -> dict[str, float]:
    """MB/s on lines that are in memory already, with the result thrown away."""
    backend = Tokenizer(hub.tokenizer_folder(name), 128).backend
    lines = [line for document in documents(corpus) for line in document.split("\n")]
    speeds = {}
    for method in ("encode_batch", "encode_batch_fast"):
        start = time.perf_counter()
        for part in chunks(len(lines), 5000):
            getattr(backend, method)(lines[part], add_special_tokens=False)
        speeds[method] = sum(len(line.encode()) + 1 for line in lines) / 1e6 / (time.perf_counter() - start)
    return speeds


def prepare(file: Path, name: str) -> tuple[float, float, float, list[float]]:
    tokenizer = Tokenizer(hub.tokenizer_folder(name), 128)
    cache, times = ShardCache(file.parent, tokenizer), []
    for _ in range(2):  # the second finds everything cached
        start = time.perf_counter()
        list(cache.prepare(corpus_sources(str(file)), 10**12))
        corpus = Corpus.of(Windows(list(cache.folder.glob("*.safetensors")), tokenizer, pairs=True), None)
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    batches = []
    for first in (10, 900_000):
        start = time.perf_counter()
        for step in range(first, first + 50):
            corpus.batch(0, step, Pretraining(), np.random.default_rng(step))
        batches.append((time.perf_counter() - start) / 50 * 1e3)
    return file.stat().st_size / 1e6 / times[0], peak, times[1], batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 200, 2000])
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    args = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        bare = pool.submit(bare_speed, args.corpus, args.tokenizer).result()
        print(", ".join(f"{method}: {speed:.2f} MB/s" for method, speed in bare.items()))
        print("| MB | MB/s | Of `encode_batch` | Peak GB | Reopening | Batch at step 10 | At step 900,000 |")
        for megabytes in args.megabytes:
            with tempfile.TemporaryDirectory() as folder:
                with (path := Path(folder, "corpus.txt")).open("wb") as file:
                    for number, document in enumerate(cycle(documents(args.corpus))):
                        if file.tell() >= megabytes * 1e6:
                            break
                        file.write(f"{number} {document}\n\n".encode())
                speed, peak, again, (early, late) = pool.submit(prepare, path, args.tokenizer).result()
            share = speed / bare["encode_batch"]
            times = f"{again:.2f} s | {early:.1f} ms | {late:.1f} ms"
            print(f"| {megabytes:,} | {speed:.2f} | {share:.0%} | {peak:.2f} | {times} |", flush=True)


if __name__ == "__main__":
    main()
