"""Points in a pretraining run."""

import re
from collections.abc import Iterable

from sb.search_spaces.errors import InputError

DEFAULT_MILESTONES = "25%,50%,75%"
MAX_MILESTONES = 200


def read_milestone(text: str) -> str:
    """A step, or a share of the run such as `25%`, in its one spelling."""
    text = text.strip()
    if re.fullmatch(r"\d{1,9}", text) and int(text) > 0:
        return str(int(text))
    if re.fullmatch(r"\d+(\.\d+)?%", text) and 0 < float(text[:-1]) <= 100:
        return f"{float(text[:-1]):g}%"
    raise InputError(f"A milestone is a step such as 50000 or a share such as 25%, not {text!r}.")


def read_milestones(text: str) -> list[str]:
    parts = [] if text.strip().lower() == "none" else text.strip(", ").split(",")
    if len(parts) > MAX_MILESTONES:
        raise InputError(f"A job keeps at most {MAX_MILESTONES} milestones, not {len(parts)}.")
    return [read_milestone(part) for part in parts]


def milestone_step(milestone: str, steps: int) -> int:
    return max(1, round(float(milestone[:-1]) * steps / 100)) if milestone.endswith("%") else int(milestone)


def milestone_steps(milestones: Iterable[str], steps: int) -> set[int]:
    """The steps before the last at which weights are kept."""
    return {step for milestone in milestones if (step := milestone_step(milestone, steps)) < steps}
