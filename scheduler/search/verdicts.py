"""Settles a job's reports in the order of its trials' numbers, so that no verdict depends on which trial is faster."""

from sb.scheduler.search.pruning import Pruner
from sb.search_spaces.spaces import TICKS
from sb.store.database import Store
from sb.store.records import Job


def settle(store: Store, job: Job, pruner: Pruner) -> None:
    """Give every verdict that can be given. `pruner` has seen the job's settled reports, and no others."""
    passed = TICKS  # every earlier trial has a verdict at this tick, or has ended
    for standing in store.standings(job.id):
        trial, settled, decision = standing.trial, standing.settled, "running"
        for tick, score in standing.provisional:
            if job.spec.prune and score is not None and tick in pruner.rungs:
                if tick > passed:
                    break
                decision = "pruned" if pruner.stops(trial.number, tick, score) else "running"
            elif tick == TICKS:
                decision = "done"
            store.decide(trial, tick, decision)
            settled = tick
            if decision != "running":
                break
        else:
            if trial.error is not None:
                store.end_trial(trial, decision := "failed", error=trial.error)
        if decision == "running":
            passed = min(passed, settled)
