"""The size of a model from outside the workspace."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from sb.search_spaces.cost import Size
from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import Weights


@cache
def outside_size(weights: Weights) -> Size | None:
    """From the configuration that was read when the job was queued, if it is still there. It never asks the Hub."""
    from sb.trainers.hub import read_config

    folder = Path(weights.name)
    if weights.revision:
        from huggingface_hub import try_to_load_from_cache

        file = try_to_load_from_cache(weights.name, "config.json", revision=weights.revision)
        if not isinstance(file, str):
            return None
        folder = Path(file).parent
    with suppress(InputError):
        return Size.of_config(read_config(folder))
    return None
