"""Refuses a setting that would have no effect: it would pass the baseline off as the idea."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sb.search_spaces.errors import InputError
from sb.search_spaces.settings import Pretraining, Value
from sb.search_spaces.spaces import Space, reach
from sb.search_spaces.tasks import Task


@dataclass(frozen=True)
class Choices:
    settings: Mapping[str, Value]
    space: Space
    given: Collection[str]  # the keys that the user has set or searches

    def values(self, key: str) -> tuple[Value, ...]:
        return reach(self.space, key, self.settings.get(key))

    def need(self, has_effect: object, keys: Sequence[str], what: str) -> None:
        """A switch that is turned off asks for nothing."""
        for key in keys:
            if key in self.given and not has_effect and any(value is not False for value in self.values(key)):
                raise InputError(f"{key} needs {what}")


def check_pretraining(choices: Choices, objective: str, has_probe: bool, steps: int | None) -> None:
    """`steps` is None under a budget."""
    _check_training(choices)
    least = min(Pretraining.warmup_fraction, *(float(share or 0) for share in choices.values("warmup_fraction")))
    cap = f"a shorter run: this one warms up for the most, {Pretraining.WARMUP_CAP:,} steps. Set warmup_steps."
    choices.need(least * (steps or 0) < Pretraining.WARMUP_CAP, ("warmup_fraction",), cap)
    choices.need(
        objective == "rtd",
        ("disentangled_embeddings", "generator_size", "discriminator_weight"),
        "a generator. Use an RTD preset, or set objective=rtd.",
    )
    choices.need(has_probe, ("probe_steps",), "a search to rank: an RTD preset, with --trials 2 or more.")
    masks = ("mask_decoder", "mask_rate", "final_mask_rate", "masking", "mask_token_rate", "random_token_rate")
    choices.need(objective != "teacher", masks, "masked tokens, which a student has none of.")
    choices.need(objective != "teacher", ("local_start",), "random first weights, and a student has its teacher's.")
    choices.need(objective == "teacher", ("teacher_layers", "teacher_reuse"), "--teacher.")
    choices.need("span" in choices.values("masking"), ("span_words",), "masking=span.")
    choices.need(
        "pair" in choices.values("input_form"),
        ("single_segment_rate", "short_input_rate", "echo_rate"),
        "input_form=pair.",
    )
    is_relative = True in choices.values("rotary") or "deberta" in choices.values("architecture")
    choices.need(is_relative, ("local_start",), "relative positions. Set rotary=true.")


def check_finetuning(choices: Choices, task: Task, tasks: Sequence[Task], has_teacher: bool) -> None:
    """`tasks` are all those of the request: a trick is part of their row's protocol, whichever of them it changes."""
    _check_training(choices)
    choices.need(
        any(task.symmetric for task in tasks), ("both_orders",), "mrpc or stsb in --task: it changes no other."
    )
    choices.need(any(task.name != "mnli" for task in tasks), ("from_mnli",), "a task besides mnli in --task.")
    choices.need(has_teacher, ("teacher_weight", "teacher_temperature"), "--teacher.")
    has_logits = any(item.kind != "scores" for item in tasks)
    choices.need(has_logits, ("teacher_temperature",), "probabilities to soften, and a regression has none.")
    has_classes = any(item.kind in ("classes", "tokens", "multilabel") for item in tasks)
    choices.need(has_classes or choices.values("class_weight") == ("none",), ("class_weight",), "a task with classes.")
    has_threshold = task.kind == "multilabel" or (task.kind == "classes" and len(task.labels) == 2)
    choices.need(has_threshold, ("fit_threshold",), f"two classes or several labels to a row, unlike {task.name}.")


def _check_training(choices: Choices) -> None:
    choices.need(None in choices.values("warmup_steps"), ("warmup_fraction",), "warmup_steps unset, which replaces it.")
    largest = max(int(size or 0) for size in choices.values("batch_size"))
    splits = any(int(size or 0) < largest for size in choices.values("micro_batch_size"))
    choices.need(splits, ("micro_batch_size",), f"to be below batch_size, {largest}, to split a batch.")
