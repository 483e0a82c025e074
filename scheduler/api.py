"""`sb` from Python: queue jobs, run them and read the results."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any, Concatenate

from sb.scheduler.adding.option import several, text, with_commas
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest, Request
from sb.scheduler.adding.studies.queueing import submit_study
from sb.scheduler.adding.studies.writing import write_study
from sb.scheduler.adding.submit import Added, submit
from sb.scheduler.housekeeping import Housekeeping
from sb.scheduler.naming.locations import existing_path
from sb.scheduler.results import evaluation, lookup
from sb.scheduler.results.compare import compare
from sb.scheduler.results.examples import example_texts
from sb.scheduler.results.predict import Prediction, Predictor
from sb.search_spaces.errors import InputError, unknown
from sb.store.database import Store
from sb.store.records import Job, Trial
from sb.store.results.comparison import Comparison
from sb.store.results.leaderboard import STATS, Row, Stat
from sb.store.studies import study_jobs
from sb.store.workspace import Workspace

__all__ = ["Bench", "Comparison", "InputError", "Job", "Prediction", "Row", "Trial"]

Place = str | Path | None


def _told(added: Added) -> list[Job]:
    for note in dict.fromkeys((*(remark for source in added.sources for remark in source.remarks), *added.notes)):
        print(note, file=sys.stderr)
    return added.jobs


def _queuing[**P](kind: Callable[P, Request]) -> Callable[Concatenate[Bench, P], list[Job]]:
    """A method whose arguments are the options of a kind of request, for editors and for `help` alike."""

    def method(bench: Bench, /, *args: P.args, **options: P.kwargs) -> list[Job]:
        for key in options.keys() - declared.parameters.keys():
            raise unknown("argument", key, declared.parameters)
        return _told(submit(bench._store, kind(*args, **options)))

    declared = signature(kind)
    shown = [item.replace(annotation=item.empty) for item in declared.parameters.values()]
    vars(method)["__signature__"] = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *shown])
    method.__doc__ = kind.__doc__
    return method


class Bench(Housekeeping):
    """A workspace. Arguments mean what the commands' options do, and bad input raises `InputError`.

    A job that the workspace has already is returned, and not added again, so a cell can be run twice.
    """

    def __init__(self, home: Place = None) -> None:
        self._predictor: Predictor | None = None
        self._store = Store(Workspace.at(Path(home) if home else None))

    pretrain = _queuing(PretrainRequest)
    finetune = _queuing(FinetuneRequest)

    def study(self, file: str | Path, dry_run: bool = False) -> list[Job]:
        """Queue a study's file, and return all its jobs. With `dry_run` it is only checked."""
        return _told(submit_study(self._store, file, dry_run))

    def export_study(self, model: str | Path, out: str | Path, job: int | None = None) -> None:
        """Write a folder with the study that reproduces the model's row."""
        store, name = self._store, str(model)
        write_study(store, lookup.one_row(store, name, None, job), Path(out), lookup.pretraining_seeds(store, name))

    def run(self, device: str = "auto") -> bool:
        """Work through the queue, and say whether every job finished. An interrupt stops at a checkpoint."""
        # A process of its own: it takes over the signals, and frees the GPU's memory when it ends.
        command = [sys.executable, "-P", "-m", "sb.cli", "run", f"--home={self._store.workspace.root}"]
        command.append(f"--device={device}")
        unwrapped = os.environ | {"COLUMNS": ""}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace", env=unwrapped) as runner:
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

    def jobs(self, study: str | None = None) -> list[Job]:
        return self._store.jobs() if study is None else study_jobs(self._store, study)

    def trials(self, job: Job | int) -> list[Trial]:
        return self._store.trials(self._store.job(job.id if isinstance(job, Job) else job).id)

    def best(
        self,
        model: str | Path | Sequence[str | Path] | None = None,
        stat: Stat | None = None,
        study: str | None = None,
        task: str | Sequence[str] = (),
    ) -> list[Row]:
        """Your leaderboard rows. `Row.to_data` gives what `sb best --format json` prints."""
        if stat not in (None, *STATS):
            raise unknown("statistic", str(stat), STATS)
        models = None if model is None else several(text)("--model", model)
        return lookup.table_rows(self._store, models, stat, study, with_commas("--task", task))

    def compare(self, a: Place = None, b: Place = None, study: str | None = None) -> list[Comparison]:
        """One for each suite that both have scores in. With only a `study`, one for each variant after the first."""
        return compare(self._store, None if a is None else str(a), None if b is None else str(b), study)

    def predict(
        self,
        model: str | Path,
        task: str,
        examples: Iterable[Sequence[Any] | Mapping[str, Any]],
        job: int | None = None,
    ) -> list[Prediction]:
        """An example is a text, a pair of texts or a dict. The last model used stays loaded for the next call."""
        predictor = self._loaded(self._search(model, task, job))
        return predictor(example_texts(predictor.kind, examples))

    def eval(self, model: str | Path, task: str, data: str | Path, job: int | None = None) -> dict[str, Any]:
        """The winner's scores on a labelled file with the task's columns, as `sb eval --format json` prints them."""
        predictor = self._loaded(self._search(model, task, job))
        return evaluation.evaluate(predictor, evaluation.read_labelled(predictor, existing_path("--data", str(data))))

    def errors(self, model: str | Path, task: str, job: int | None = None) -> dict[str, Any]:
        """Where the winner fails on the dev set, as `sb errors --format json` prints it."""
        return evaluation.errors(self._store, self._search(model, task, job))

    def _search(self, model: str | Path, task: str, job: int | None) -> Job:
        return lookup.winning_search(self._store, self.best(model), str(model), task, job)[0]

    def _loaded(self, search: Job) -> Predictor:
        predictor = Predictor(self._store, search)
        if self._predictor is None or self._predictor.identity != predictor.identity:
            self._predictor = predictor
        return self._predictor
