"""The parts of a step that `torch.compile` may fuse.

Each is a function that all layers share and whose token counts may vary, so a model compiles in the time of one
layer, once for every batch size, rate and task.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import torch

BACKEND = "inductor"
_compiling = ContextVar("compiling", default=False)


@contextmanager
def compiled(enabled: bool) -> Iterator[None]:
    token = _compiling.set(enabled)
    try:
        yield
    finally:
        _compiling.reset(token)


def region[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if not _compiling.get():
            return function(*args, **kwargs)
        fused: Callable[P, T] = _compile(function, BACKEND)
        for tensor in (item for arg in args for item in (arg if isinstance(arg, tuple) else (arg,))):
            if isinstance(tensor, torch.Tensor):  # only the rows vary; known widths make faster kernels
                torch._dynamo.mark_static(tensor, list(range(1, tensor.ndim)))
        return fused(*args, **kwargs)

    return call


@cache
def _compile(function: Callable[..., Any], backend: str) -> Any:
    from torch.fx.experimental import _config

    _config.use_duck_shape = False  # sizes that are equal by chance in the first batch must not be tied
    torch._dynamo.config.specialize_float = True
    # One worker meets every model, length and dropout rate of a queue.
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 10_000
    return torch.compile(function, dynamic=True, fullgraph=True, backend=backend)
