"""One Ray Tune experiment for the whole queue. Tune's own state is thrown away: the store is the only truth."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ray import tune
from ray.tune.execution import class_cache
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from sb.scheduler.running.dispatcher import Dispatcher
from sb.scheduler.running.plan import Key
from sb.scheduler.running.ray.trainable import WorkerActor


class _Unsaved:
    """Tune pickles its searcher and scheduler, to restore experiments that `sb` never restores."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class QueueSearcher(_Unsaved, Searcher):
    def __init__(self, dispatcher: Dispatcher, finish: Callable[[], NoReturn]) -> None:
        super().__init__()
        self.dispatcher, self.finish = dispatcher, finish
        self.keys: dict[str, Key] = {}  # by Tune's name for the trial

    def suggest(self, trial_id: str) -> Any:
        """Tune calls this several times a second, whether or not a worker is free."""
        if order := self.dispatcher.next_order():
            self.keys[trial_id] = order.key
            return {"order": order}
        return None if self.dispatcher.live else self.finish()

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if (key := self.keys.pop(trial_id, None)) and error:
            self.dispatcher.worker_died(key)

    def save(self, checkpoint_path: str) -> None:
        """Nothing to save."""


class QueueScheduler(_Unsaved, FIFOScheduler):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.dispatcher, self.keeps_workers = dispatcher, False

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        """Tune would keep every trial that has ended, in memory and as a folder, until the queue is empty."""
        controller = tune_controller._tune_controller
        if not self.keeps_workers:  # it would also end each worker that has no trial for a moment
            controller._actor_cache.increase_max(trial.placement_group_factory, self.dispatcher.capacity.slots)
            self.keeps_workers = True
        while controller._stopped_trials:
            old = controller._stopped_trials.pop()
            controller._trials.remove(old)
            controller._trials_to_cache.discard(old)
            shutil.rmtree(old.local_path, ignore_errors=True)

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        """The newest gets the worker that has just come free. An older one has its own on the way."""
        return next((trial for trial in reversed(tune_controller.get_trials()) if trial.status == trial.PENDING), None)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.CONTINUE if self.dispatcher.receive(trial.config["order"].key, result["update"]) else self.STOP


def run_queue(dispatcher: Dispatcher, scratch: Path, shares: dict[str, float], finish: Callable[[], NoReturn]) -> None:
    """Calls `finish` when nothing is left: Tune's own ending takes seconds, and sums up what the store has."""
    # An actor with variables of its own gets a new process, and not one that has its imports behind it.
    class_cache.DEFAULT_ENV_VARS.clear()
    class_cache.ENV_VARS_TO_PROPAGATE.clear()
    tune.Tuner(
        tune.with_resources(WorkerActor, shares),  # equal for all, or no actor is reused
        tune_config=tune.TuneConfig(
            search_alg=QueueSearcher(dispatcher, finish),
            scheduler=QueueScheduler(dispatcher),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: str(trial.trial_id),
        ),
        run_config=tune.RunConfig(
            name="queue",
            storage_path=str(scratch / "tune"),
            verbose=0,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()
