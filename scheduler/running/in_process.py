"""What Tune does for a driver, in this process and one update at a time: for tests, benchmarks and debuggers."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING

from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.options import RunOptions
from sb.scheduler.running.plan import Key
from sb.scheduler.running.ray.start import guard_environment
from sb.scheduler.running.updates import Update
from sb.scheduler.running.worker import Worker
from sb.store.database import Store

if TYPE_CHECKING:
    from sb.scheduler.running.dispatcher import Dispatcher

_ONE_AT_A_TIME = Capacity()


def new_dispatcher(
    store: Store, capacity: Capacity, checkpoint_seconds: float = RunOptions.checkpoint_seconds
) -> Dispatcher:
    guard_environment()  # the dispatcher imports Ray for its ASHA, but never starts it
    from sb.scheduler.running.dispatcher import Dispatcher

    store.interrupt_jobs()
    return Dispatcher(store, store.workspace.root, RunOptions(checkpoint_seconds=checkpoint_seconds), capacity)


def run_in_process(
    store: Store,
    capacity: Capacity = _ONE_AT_A_TIME,
    checkpoint_seconds: float = RunOptions.checkpoint_seconds,
    pick: Callable[[list[Key]], Key] = itemgetter(0),
    new_worker: Callable[[], Worker] = Worker,
) -> Iterator[tuple[Key, Update]]:
    """Yields each update once it is stored. `pick` chooses which live trial goes on next."""
    dispatcher = new_dispatcher(store, capacity, checkpoint_seconds)
    busy, idle = dict[Key, Worker](), list[Worker]()
    while True:
        while order := dispatcher.next_order():
            busy[order.key] = idle.pop() if idle else new_worker()
            busy[order.key].take(order)
        if not busy:
            return
        update = busy[key := pick(list(busy))].step()
        if not dispatcher.receive(key, update):
            idle.append(busy.pop(key))
        yield key, update
