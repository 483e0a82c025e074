"""The settings and the space that a request comes to."""

from collections.abc import Mapping
from dataclasses import asdict

from sb.scheduler.naming import locations
from sb.search_spaces.settings import Training, Value
from sb.search_spaces.spaces import Space, corners, read_space


def own_space(stage: type[Training], file: str | None) -> Space:
    return read_space(locations.existing_path("--space", file), stage) if file else {}


def resolve(
    stage: type[Training], defaults: Mapping[str, Value], fixed: Mapping[str, Value], space: Space
) -> tuple[dict[str, Value], Space]:
    """The first trial's settings, and what is left of the space once `--set` has fixed some keys."""
    space = {key: dimension for key, dimension in space.items() if key not in fixed}
    values = {**stage.defaults(), **defaults, **fixed}
    values |= {key: dimension.nearest(values[key]) for key, dimension in space.items()}
    for corner in corners(space):
        stage.of(values, corner)
    return asdict(stage.of(values)), space
