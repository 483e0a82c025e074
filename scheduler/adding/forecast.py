"""The time left for jobs that are queued, whether or not they have begun. It never uses the network."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.queue.schedule import can_finish
from sb.store.queue.summaries import Summary

_FILE_ERRORS = (InputError, OSError, ValueError, KeyError)  # of a model or a tokenizer that is gone or damaged


@dataclass
class Forecast:
    guesses: dict[int, float] = field(default_factory=dict)  # seconds, for the jobs with no speed of their own yet
    jobs: int = 0  # that can finish as things stand
    unknown: int = 0  # those of them that are not in `seconds`
    seconds: float = 0


def forecast(store: Store, summaries: Sequence[Summary]) -> Forecast:
    if not (waiting := [item for item in summaries if item.position is not None]):
        return Forecast()
    from sb.scheduler.adding.estimates import Estimator, together

    going_on, found, estimator, loads = can_finish(store), Forecast(), None, []
    with suppress(InputError):  # a GPU is named that does not exist
        estimator = Estimator(store, [], {}, offline=True)
    for item in waiting:
        job, seconds, share = item.job, item.seconds_left, 1.0
        with suppress(*_FILE_ERRORS):
            if estimator and seconds is None:
                seconds = found.guesses[job.id] = estimator.seconds(job)
            if estimator:
                share = estimator.share(job, None if job.id in found.guesses else item.at_once)
        if job.id in going_on:
            found.jobs += 1
            loads += [] if seconds is None else [(seconds, share)]
    found.unknown, found.seconds = found.jobs - len(loads), together(loads)
    return found
