"""Runs one trial after another, a second at a time. It stays warm between them, and never opens the database."""

import errno
import os
import time
import traceback
from collections.abc import Generator
from contextlib import suppress

from filelock import FileLock

from sb.scheduler.running.meter import Meter
from sb.scheduler.running.updates import Failure, News, Order, OutOfMemory, Stopped, Update, disk_full
from sb.search_spaces.errors import InputError, Outage
from sb.trainers.device import is_out_of_memory
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.messages import COMPILING, Diverged, Interrupted, Message, Progress

_UPDATE_SECONDS = 1.0  # each round trip to the driver idles the device for some milliseconds
# By their words, since safetensors raises errors of its own that carry no number.
_NO_DISK = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_GPU_TAKEN = "busy or unavailable"  # CUDA's words


class Worker:
    def __init__(self) -> None:
        self.runner = TrialRunner()
        self.messages: Generator[Message] | None = None

    def take(self, order: Order) -> None:
        if self.messages:
            self.messages.close()
        self.order, self.messages, self.meter = order, self.runner.run(order.assignment), Meter()
        self.greeted = False

    def step(self) -> Update:
        start, message, self.step_seconds = time.monotonic(), None, 0.0
        if self.greeted:  # the driver first learns which process to end if the trial hangs
            # A worker outlives a killed run by a step. The next one must not write beside it.
            with FileLock(self.order.assignment.checkpoint.with_name("worker.lock")):
                message = self._work(until=start + _UPDATE_SECONDS)
        self.greeted = True
        return Update(message, self.meter.read(), time.monotonic() - start, os.getpid(), self.step_seconds)

    def _work(self, until: float) -> News:
        assert self.messages
        try:
            while not self.order.stop_file.exists():
                message = next(self.messages)
                if not isinstance(message, Progress):
                    return message
                before = self.meter.latest
                self.meter.note(message)
                self.step_seconds += message.seconds
                if not before or COMPILING in (before.phase, message.phase) or time.monotonic() >= until:
                    return None
            self.messages.throw(Interrupted())
        except Interrupted:
            pass
        except Diverged as error:
            return Failure(str(error))
        except Exception as error:
            return self._failure(error)
        return Stopped()

    def _failure(self, error: Exception) -> News:
        text = f"{type(error).__name__}: {error}"
        if any(words in text for words in _NO_DISK):
            return disk_full(self.order.job)
        if isinstance(error, Outage):
            return Failure(str(error), passing=True)
        if _GPU_TAKEN in text:
            return Failure("Another process holds the GPU in exclusive mode.", spoils_worker=True, passing=True)
        if isinstance(error, InputError):
            return Failure(str(error), whole_job=True)
        with suppress(OSError):
            traceback.print_exception(error)  # into the job's log
        if is_out_of_memory(error):
            return OutOfMemory()
        return Failure(text, whole_job=True, spoils_worker=True)
