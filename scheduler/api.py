"""`sb` from Python: queue jobs, run them and read the results."""

import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sb.scheduler.adding.requests import PretrainRequest, Request
from sb.scheduler.adding.submit import add_probed_pretrain, add_searches
from sb.scheduler.adding.task_sources import requested_sources
from sb.scheduler.results import lookup
from sb.scheduler.results.compare import compare
from sb.scheduler.results.predict import Prediction, Predictor
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.milestones import DEFAULT_MILESTONES
from sb.search_spaces.settings import Value
from sb.store.database import Store
from sb.store.records import Job, Trial
from sb.store.results.comparison import Comparison
from sb.store.results.leaderboard import Row, Stat
from sb.store.workspace import Workspace
from sb.trainers.data.tables import cell_text

__all__ = ["Bench", "Comparison", "InputError", "Job", "Prediction", "Row", "Trial"]

Place = str | Path | None
Names = str | Sequence[str]
Files = str | Path | Sequence[str | Path]


def _text(value: Place) -> str | None:
    return None if value is None else str(value)


def _joined(names: Names | None) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(map(str, names))


def _files(files: Files) -> list[str]:
    return [str(files)] if isinstance(files, str | Path) else list(map(str, files))


def _assignments(settings: Mapping[str, Value] | None) -> list[str]:
    return [f"{key}={value}" for key, value in (settings or {}).items()]


class Bench:
    """A workspace. Arguments mean what the commands' options do, and bad input raises `InputError`.

    A job that the workspace has already is returned, and not added again, so a cell can be run twice.
    """

    def __init__(self, home: Place = None) -> None:
        self._store = Store(Workspace.at(Path(home) if home else None))

    def pretrain(
        self,
        model: str | Path,
        *,
        name: str | None = None,
        recipe: str | None = None,
        plugins: Files = (),
        corpus: Place = None,
        eval_corpus: Place = None,
        tokenizer: Place = None,
        budget: str | None = None,
        milestones: Names = DEFAULT_MILESTONES,
        probe: str | None = None,
        eval_at: Names | None = None,
        eval_settings: Mapping[str, Value] | None = None,
        eval_tasks: Names | None = None,
        data: Place = None,
        trials: int = 1,
        prune: bool = True,
        space: Place = None,
        seed: int = 0,
        priority: int = 0,
        settings: Mapping[str, Value] | None = None,
    ) -> list[Job]:
        """The pretraining, and then its probes. `settings` is `--set`, and holds `steps` too."""
        request = PretrainRequest(
            model=str(model),
            name=name,
            recipe=recipe,
            plugins=_files(plugins),
            space=_text(space),
            corpus=_text(corpus),
            eval_corpus=_text(eval_corpus),
            tokenizer=_text(tokenizer),
            budget=budget,
            milestones=_joined(milestones) or "none",
            probe=probe,
            prune=prune,
            eval_at=_joined(eval_at),
            eval_assignments=_assignments(eval_settings),
            eval_tasks=_joined(eval_tasks),
            data=_text(data),
            trials=trials,
            seed=seed,
            priority=priority,
            assignments=_assignments(settings),
        )
        return add_probed_pretrain(self._store, request)

    def finetune(
        self,
        model: str | Path,
        task: Names | None = None,
        *,
        data: Place = None,
        suite: Place = None,
        plugins: Files = (),
        text_columns: Names = (),
        label_column: str | None = None,
        metric: str | None = None,
        trials: int = 10,
        seeds: int = 0,
        prune: bool = True,
        space: Place = None,
        seed: int = 0,
        priority: int = 0,
        settings: Mapping[str, Value] | None = None,
    ) -> list[Job]:
        """The searches and their seed repeats, after the paper's pretraining if `model` is a preset that has none."""
        request = Request(
            model=str(model),
            trials=trials,
            seeds=seeds,
            plugins=_files(plugins),
            prune=prune,
            space=_text(space),
            seed=seed,
            priority=priority,
            assignments=_assignments(settings),
        )
        sources, group = requested_sources(
            self._store.workspace, _joined(task), _text(data), _text(suite), text_columns, label_column, metric
        )
        return add_searches(self._store, request, sources, group)

    def run(self) -> bool:
        """Work through the queue, and say whether every job finished. An interrupt stops at a checkpoint."""
        # A process of its own: it takes over the signals, and frees the GPU's memory when it ends.
        command = [sys.executable, "-P", "-m", "sb.cli", "run", "--home", str(self._store.workspace.root)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as runner:
            assert runner.stderr
            lines = []
            try:
                for line in runner.stderr:
                    lines = [line]
                    print(line, end="", file=sys.stderr)  # a notebook shows only what Python itself prints
            except KeyboardInterrupt:
                runner.terminate()
                runner.communicate()
                raise
        if runner.returncode == 2:
            raise InputError("".join(lines).strip().removeprefix("Error: "))
        return runner.returncode == 0

    def jobs(self) -> list[Job]:
        return self._store.jobs()

    def trials(self, job: Job | int) -> list[Trial]:
        return self._store.trials(self._store.job(job.id if isinstance(job, Job) else job).id)

    def best(self, model: str | Path | None = None, stat: Stat = "best") -> list[Row]:
        """Your leaderboard rows. `Row.to_data` gives what `sb best --format json` prints."""
        if stat not in ("best", "median"):
            raise unknown("statistic", stat, ("best", "median"))
        return lookup.rows_of(self._store, _text(model), stat)

    def compare(self, a: str | Path, b: str | Path) -> list[Comparison]:
        """One for each suite that both have scores in."""
        return compare(self._store, str(a), str(b))

    def predict(
        self, model: str | Path, task: str, examples: Sequence[Names], job: int | None = None
    ) -> list[Prediction]:
        """An example is a text, or a pair of texts."""
        if isinstance(examples, str):
            raise InputError("Give a list of examples, not one text.")
        search, _ = lookup.winning_search(self._store, self.best(model), str(model), task, job)
        texts = [item if isinstance(item, Iterable) and not isinstance(item, str) else (item,) for item in examples]
        return Predictor(self._store, search)([tuple(map(cell_text, example)) for example in texts])
