"""How far `sb queue add`'s estimates are from real trials, when one finished job of any other kind is all it has."""

import argparse
import tempfile
from pathlib import Path

from sb.scheduler.adding.estimates import Estimator
from sb.scheduler.api import Bench
from sb.scheduler.machine.capacity import measure
from sb.scheduler.machine.gpu import find_gpus
from sb.scheduler.running.in_process import run_in_process
from sb.store.database import Store
from sb.store.workspace import Workspace

TINY, MINI = "google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/all-MiniLM-L6-v2"


def queue(bench: Bench, data: Path) -> None:
    once = {"data": data / "glue", "trials": 1}
    bench.finetune(TINY, ["cola", "rte"], settings={"epochs": 1}, **once)
    bench.finetune(TINY, "stsb", settings={"epochs": 1, "optimizer": "muon"}, **once)
    bench.finetune(MINI, "mrpc", settings={"epochs": 1}, **once)
    text = {"corpus": data / "corpus" / "news.txt", "tokenizer": TINY, "milestones": "none", "steps": 40}
    bench.pretrain("bert", settings={"layers": 2, "batch_size": 16}, **text)
    bench.pretrain("electra_deberta", recipe="fast", settings={"layers": 4, "batch_size": 8}, **text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A folder with glue/ and corpus/news.txt.")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory(prefix="sb-estimates-") as home:
        queue(Bench(home), data)
        store = Store(Workspace(Path(home)))
        for _ in run_in_process(store, measure(1, find_gpus("auto"))):
            pass
        estimator, ratios = Estimator(store, [], {}), []
        for job, trials in estimator.past:
            ratios.append(estimator.slowness(job, trials))
            print(f"{job.title}: {trials[0].seconds:.1f} s, {ratios[-1]:.2f} times the first guess")
    print(f"From any one of them, the estimate of any other is within {max(ratios) / min(ratios):.1f}x")


if __name__ == "__main__":
    main()
