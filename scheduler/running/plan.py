"""Which trials should have a worker now. It decides only when work is done, never what its result is."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from sb.scheduler.machine.capacity import WORKER_BYTES, Capacity
from sb.scheduler.naming.sizes import outside_size
from sb.scheduler.search.lag import outcomes_used
from sb.search_spaces.cost import Size
from sb.search_spaces.spaces import TICKS, sizes
from sb.search_spaces.specs import FinetuneSpec
from sb.store.database import Store
from sb.store.queue.schedule import next_jobs
from sb.store.records import Job, Standing

type Key = tuple[int, int]  # a job's id and a trial's number
_NEAR = 0.5  # ticks before a rung


@dataclass(frozen=True)
class Turn:
    job: Job
    number: int
    threads: int
    memory: int  # bytes, roughly
    provisional: bool  # it is past a rung whose verdict is not near, so its work may be dropped
    timing: bool  # it will time a budget, which nothing may disturb

    @property
    def key(self) -> Key:
        return self.job.id, self.number


def plan(store: Store, capacity: Capacity, live: Collection[Key] = ()) -> list[Turn]:
    """As many as fit, in the order of the queue. Work that may be dropped gets only the room that is left."""
    with store.transaction(write=False):
        turns = [turn for job in next_jobs(store, capacity.slots) for turn in _turns(store, job, capacity, live)]
    chosen: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: turn.provisional):
        if fit(capacity, [*chosen, turn]):
            chosen.append(turn)
    return chosen


def fit(capacity: Capacity, turns: Sequence[Turn]) -> bool:
    """Whether they can run at once. One alone always can."""
    return len(turns) == 1 or (
        len(turns) <= capacity.slots
        and not any(turn.timing for turn in turns)
        and (capacity.thread_limit is None or sum(turn.threads for turn in turns) <= capacity.thread_limit)
        and (capacity.memory_limit is None or sum(turn.memory for turn in turns) <= capacity.memory_limit)
    )


def _turns(store: Store, job: Job, capacity: Capacity, live: Collection[Key]) -> Iterator[Turn]:
    """Trials that have a worker keep it. Then come the others by number, so the one that all wait for goes first."""
    standings, started = store.standings(job.id), store.started_trials(job.id)
    begun = [(item.trial.number, _must_wait(item, standings, live)) for item in standings if item.has_work]
    begun.sort(key=lambda item: (job.id, item[0]) not in live)
    ended = standings[0].trial.number if standings else started  # all before it have
    new = takewhile(lambda number: job.repeats or outcomes_used(job.spec, number) <= ended, range(started, job.trials))
    numbers = [*begun, *((number, False) for number in islice(new, capacity.slots))]

    size, preparing = _size(store, job), job.kind == "pretrain" and job.facts.steps is None
    at_once = 1 if job.kind == "pretrain" or job.trials == 1 else job.spec.lag
    threads = min(job.threads or capacity.threads(size, at_once), max(capacity.cores, capacity.fixed_threads or 0))
    memory, timing = _memory(job, size), preparing and bool(getattr(job.spec, "budget", None))
    # One trial tokenizes the corpus and finds the job's length for all of them.
    for number, provisional in numbers[:1] if preparing else numbers:
        yield Turn(job, number, threads, memory, provisional, timing)


def _must_wait(own: Standing, standings: Sequence[Standing], live: Collection[Key]) -> bool:
    """Whether its verdict is far off. Trials that started together reach a rung within seconds of each other, and one
    that gave up its worker for those seconds would be left to run alone at the end of the search.
    """
    if not own.provisional or (own.trial.job, own.trial.number) not in live:
        return bool(own.provisional)
    rung = own.provisional[0][0]
    for other in standings[: standings.index(own)]:
        progress, is_live = other.trial.progress or {}, (other.trial.job, other.trial.number) in live
        is_near = is_live and progress.get("step", 0) / progress.get("steps", 1) >= (rung - _NEAR) / TICKS
        if not is_near and other.settled + len(other.provisional) < rung:
            return True
    return False


def _size(store: Store, job: Job) -> Size | None:
    if job.facts.size:
        return job.facts.size
    if job.needs:
        return _size(store, store.job(job.needs))
    return outside_size(job.spec.weights) if job.spec.weights else None  # the worker reports what is wrong with it


def _memory(job: Job, size: Size | None) -> int:
    """The weights with their gradients, moments and a checkpoint's copy; and the largest batch's activations."""
    if size is None:
        return WORKER_BYTES
    spec, settings = job.spec, job.spec.trial({})
    length = min(2 * spec.task.tokens, settings.seq_len) if isinstance(spec, FinetuneSpec) else settings.seq_len
    tokens = length * (settings.micro_batch_size or max(sizes(spec.space, "batch_size", settings.batch_size)))
    return int(WORKER_BYTES + 4 * (6 * size.parameters + tokens * size.layers * (16 * size.hidden + 2 * size.ffn)))
