"""Records unpruned ten-trial searches, with a dev score at every tick, for `pruning.py` to replay.

python benchmarks/record_searches.py --data GLUE stsb:wide mrpc:wide rte:wide cola:wide

`wide` is the usual space of an outside model, and `paper` that of the RTD presets.
"""

import argparse
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

from sb.scheduler.search.sampler import next_params
from sb.search_spaces.presets import SEARCHES, search_by_size
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.spaces import TICKS
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import TASKS
from sb.trainers import hub
from sb.trainers.data.tasks.split_names import task_folder
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.finetune import Finetune
from sb.trainers.jobs.task_data import TaskLoader
from sb.trainers.loop import Loop
from sb.trainers.messages import finish
from sb.trainers.models.formats.load import load_weights

RECORD = Path(__file__).with_name("searches.jsonl")
SPACES = {"wide": search_by_size(128), "paper": SEARCHES["rtd"]}


def recorded() -> dict[str, list[dict]]:
    searches: dict[str, list[dict]] = {}
    for trial in map(json.loads, RECORD.read_text().splitlines()):
        searches.setdefault(trial["search"], []).append(trial)
    return searches


def record(name: str, args: argparse.Namespace, cache: Path) -> list[dict]:
    task_name, space = name.split(":")
    task, search, folder = TASKS[task_name], SPACES[space], hub.model_folder(Weights(args.model))
    tokenizer = Tokenizer(folder, 128)
    data, weights = (
        TaskLoader(tokenizer, cache).load(task, str(task_folder(task, args.data))),
        load_weights(folder, tokenizer),
    )
    first = vars(Finetuning.of(search.first, {"epochs": task.first_epochs}))
    spec = SimpleNamespace(
        space=search.space, first_params={k: first[k] for k in search.space}, seed=derive_seed(name), sign=1
    )
    trials, found = [], []
    for number in range(10):
        params = next_params(spec, trials, [])
        workload = Finetune(weights, data, Finetuning.of(first, params), derive_seed(name, number))
        loop, curve = Loop(workload), []
        for tick in range(1, TICKS + 1):
            finish(loop.train_to(loop.tick_steps[tick]))
            curve.append(round(finish(workload.measure("dev"))[task.metrics[0]], 2))
        trials.append(SimpleNamespace(number=number, state="done", score=curve[-1], params=params))
        found.append({"search": name, "params": params, "curve": curve})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", nargs="+", metavar="TASK:SPACE")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        for name in args.searches:
            lines = [json.dumps(trial) + "\n" for trial in record(name, args, Path(cache))]
            with RECORD.open("a") as file:
                file.writelines(lines)


if __name__ == "__main__":
    main()
