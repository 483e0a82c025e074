"""The ways in which a job leaves the paper's protocol, in words for a footnote."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache

from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.presets import OPENWEBTEXT, PRESETS, SEARCHES
from sb.search_spaces.recipes import TEACHING, fast_settings
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.settings import Finetuning, Pretraining, Value
from sb.search_spaces.spaces import Choice, Range, Space, extremes
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec

TRICKS = {"both_orders": "both sentence orders for MRPC and STS-B", "from_mnli": "started from an MNLI model"}
# These change how an update is computed, not what it is; or they are reported in other words.
_NOT_LISTED = {"precision", "execution", "micro_batch_size", "probe_steps", "steps", "train_rows", *TRICKS}


def show(value: Value) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value).lower()


def show_all(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{key}={show(value)}" for key, value in values.items())


def usual_pretraining(spec: PretrainSpec) -> dict[str, Value]:
    """The settings of its preset, under its recipe or its teacher."""
    preset = PRESETS.get(spec.preset or "")
    usual = Pretraining.defaults() | (preset.settings if preset else {}) | (TEACHING if spec.teacher else {})
    return usual | (fast_settings(spec.settings["architecture"], spec.base_objective) if spec.recipe == "fast" else {})


def pretraining_departures(spec: PretrainSpec, params: Mapping[str, Value], steps: int, trials: int) -> list[str]:
    """For the weights at `steps` of the trial with `params`."""
    preset = PRESETS.get(spec.preset or "")
    paper, notes = Pretraining.of(preset.settings if preset else {}), []
    if spec.start:
        notes.append(f"pretrained for {steps:,} further steps from {public_name(spec.start.name)}")
    elif spec.teacher:
        notes.append(f"made from the teacher {public_name(spec.teacher.name)} in {steps:,} steps, not from scratch")
    elif not steps:
        notes.append("random weights: no pretraining")
    elif steps != paper.steps:
        notes.append(
            f"{'shorter' if steps < paper.steps else 'longer'} pretraining: {steps:,} of {paper.steps:,} steps"
        )
    if (steps or spec.teacher) and spec.corpus != OPENWEBTEXT:
        notes.append(f"pretrained on {public_name(spec.corpus)!r}, not OpenWebText")
    if preset and spec.tokenizer not in (None, preset.tokenizer):
        notes.append(f"tokenizer {public_name(str(spec.tokenizer))!r}")
    notes += [f"plug-in {plugin.name!r} ({fingerprint(plugin.source)[:8]})" for plugin in spec.plugins]
    if spec.recipe == "fast":
        notes.append("the fast recipe")
    if preset and (changed := _changed(asdict(spec.trial(params)), usual_pretraining(spec))):
        notes.append(f"pretraining settings: {show_all(changed)}")
    if trials > 1:
        notes.append(
            f"the best of {trials} pretraining runs" + (f", chosen on {spec.probe.name}" if spec.probe else "")
        )
    return notes


def other_data(spec: FinetuneSpec, facts: Facts) -> list[str]:
    rows, official = facts.rows, spec.task.rows
    if not (rows and official) or rows == official or spec.task.folds:
        return []
    return [f"other data: {rows[0]:,} train and {rows[1]:,} dev rows, not {official[0]:,} and {official[1]:,}"]


def finetuning_departures(spec: FinetuneSpec, facts: Facts, objective: str | None) -> list[str]:
    """`objective` is that of the preset behind the weights. Without one, either of the paper's searches will do."""
    notes = other_data(spec, facts)
    if spec.task.in_paper and (nearest := _outside(tuple(spec.settings.items()), tuple(spec.space.items()), objective)):
        notes.append(f"outside the paper's search: {', '.join(nearest)}")
    return notes


@cache
def _outside(
    settings: tuple[tuple[str, Value], ...], dimensions: tuple[tuple[str, Range | Choice], ...], objective: str | None
) -> list[str]:
    """Cached, since a workspace's thousands of searches have a handful of spaces between them."""
    space = dict(dimensions)
    outside = []
    for search in [SEARCHES[objective]] if objective else SEARCHES.values():
        paper = asdict(Finetuning.of(search.first))
        fixed = {key: value for key, value in settings if key not in space}
        allowed = {key for key, value in fixed.items() if key in search.space and value in search.space[key]}
        found = [show_all({key: value}) for key, value in _changed(fixed, paper).items() if key not in allowed]
        found += [show_all({key: fixed[key]}) for key in search.space if key in fixed.keys() - allowed]
        found += [
            _show_dimension(key, space)
            for key, dimension in space.items()
            if not all(value in search.space.get(key, (paper[key],)) for value in extremes(dimension))
        ]
        outside.append(list(dict.fromkeys(found)))
    return min(outside, key=len)


def _changed(values: Mapping[str, Value], paper: Mapping[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in values.items() if key not in _NOT_LISTED and value != paper[key]}


def _show_dimension(key: str, space: Space) -> str:
    return f"{key} {(' to ' if isinstance(space[key], Range) else ' or ').join(map(show, extremes(space[key])))}"
