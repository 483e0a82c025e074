"""What a user asks to queue, and the settings and space that it comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from sb.scheduler.naming import locations
from sb.search_spaces.errors import InputError
from sb.search_spaces.milestones import DEFAULT_MILESTONES
from sb.search_spaces.settings import Training, Value
from sb.search_spaces.spaces import PACING_KEYS, Space, corners, read_space
from sb.store.edits import MAX_TRIALS

MAX_SEEDS = 100


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options that both kinds of job take."""

    model: str
    trials: int | None = None
    prune: bool = True
    seed: int = 0
    assignments: Sequence[str] = ()
    space: str | None = None
    priority: int = 0
    data: str | None = None
    dry_run: bool = False
    plugins: Sequence[str] = ()
    seeds: int = 0  # finetuning: repeats of the winner

    def __post_init__(self) -> None:
        if self.trials is not None and not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"--trials must be from 1 to {MAX_TRIALS:,}, not {self.trials}.")
        if self.seeds and not 2 <= self.seeds <= MAX_SEEDS:
            raise InputError(f"--seeds must be from 2 to {MAX_SEEDS}, not {self.seeds}.")
        if abs(self.priority) > 10**9:
            raise InputError("--priority must be between minus and plus a billion.")

    def prunes(self, space: Space) -> bool:
        return self.prune and not PACING_KEYS & space.keys()


@dataclass(frozen=True, kw_only=True)
class PretrainRequest(Request):
    name: str | None = None
    recipe: str | None = None  # by default the paper's, or that of the job continued
    corpus: str | None = None
    eval_corpus: str | None = None
    tokenizer: str | None = None
    budget: str | None = None
    milestones: str = DEFAULT_MILESTONES
    probe: str | None = None
    eval_at: str | None = None  # milestones to finetune from
    eval_tasks: str | None = None
    eval_assignments: Sequence[str] = ()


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
