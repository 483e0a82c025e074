"""The settings and the space that a request comes to."""

from collections.abc import Mapping
from dataclasses import asdict

from sb.scheduler.adding.requests import Request
from sb.scheduler.naming import locations
from sb.search_spaces.settings import Training, Value
from sb.search_spaces.spaces import Space, corners, read_space


def resolve(
    stage: type[Training], request: Request, defaults: Mapping[str, Value], fixed: Mapping[str, Value], usual: Space
) -> tuple[dict[str, Value], Space]:
    """The first trial's settings, and the space. A `--space` file replaces the usual space; `--set` overrides both."""
    space = read_space(locations.existing_path("--space", request.space), stage) if request.space else usual
    space = {key: dimension for key, dimension in space.items() if key not in fixed}
    values = {**stage.defaults(), **defaults, **fixed}
    values |= {key: dimension.nearest(values[key]) for key, dimension in space.items()}
    for corner in corners(space):
        stage.of(values, corner)
    return asdict(stage.of(values)), space
