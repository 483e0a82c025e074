"""How many trials the machine runs at once, and how many threads each one gets."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from sb.scheduler.machine.gpu import Gpu
from sb.scheduler.machine.processes import usable_cores
from sb.search_spaces.cost import Size

TRIALS_A_GPU = 1  # what `--parallel auto` means there
WORKER_BYTES = 700 << 20  # of a worker that has imported torch and transformers
_LARGE_LAYER = 3_000_000  # weights; from a width of 512, one trial's products keep every core busy
_WEIGHTS_A_THREAD = 190_000  # of one layer; a further thread gains little on fewer


@dataclass(frozen=True, kw_only=True)
class Capacity:
    slots: int = 1  # the most trials at once
    cores: int = 1
    fixed_threads: int | None = None  # the user's OMP_NUM_THREADS
    thread_limit: int | None = None  # on the trials that run at once, in sum; None where the device is a GPU
    memory_limit: int | None = None  # likewise, in bytes; None also when the user chose the number
    gpus: int = 0
    device: str = "cpu"
    shed_for: Sequence[int] = ()  # the jobs that ran out of memory, until whose end there are fewer slots

    @property
    def alone(self) -> bool:
        """Whether each device has only one worker."""
        return self.slots <= max(1, self.gpus)

    def threads(self, size: Size | None, at_once: int) -> int:
        """For a job that can have `at_once` trials live. They change a result's last bits, so `slots` has no say."""
        if self.fixed_threads:
            return self.fixed_threads
        if size is None or at_once == 1 or (layer := size.layer_weights // max(1, size.layers)) >= _LARGE_LAYER:
            return self.cores
        return max(1, min(self.cores // at_once, layer // _WEIGHTS_A_THREAD))


def measure(parallel: int | None, gpus: Sequence[Gpu]) -> Capacity:
    """`parallel` is the number of trials on each device, or None for as many as gain something."""
    cores, chosen = usable_cores(), os.environ.get("OMP_NUM_THREADS", "")
    fixed = int(chosen) or None if chosen.isdecimal() else None
    if gpus:
        each = 1 if any(gpu.exclusive for gpu in gpus) else parallel or TRIALS_A_GPU
        device = ", ".join(sorted({gpu.name for gpu in gpus}))
        return Capacity(slots=each * len(gpus), cores=cores, fixed_threads=fixed, gpus=len(gpus), device=device)
    if parallel:
        limit = max(cores, parallel * (fixed or 1))
        return Capacity(slots=parallel, cores=cores, fixed_threads=fixed, thread_limit=limit)
    memory = psutil.virtual_memory().available * 3 // 4
    return Capacity(slots=cores, cores=cores, fixed_threads=fixed, thread_limit=cores, memory_limit=memory)
