"""Faults of earlier releases that may have touched a stored score, in words for its row's footnote.

A search with a note is never pooled with one that has none, and can be queued again.
"""

from functools import cache
from pathlib import Path, PurePath

from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec
from sb.search_spaces.vocabularies import is_cased_unawares

_LOWER_CASED = "lower-cased the text of a cased vocabulary"


def errata(spec: FinetuneSpec) -> tuple[str, ...]:
    if spec.release != "0.1.0":
        return ()
    task, faults = spec.task, [_LOWER_CASED] * _was_lower_cased(spec.model.name)
    if task.own:
        faults.append(f"cut texts at {spec.settings['seq_len']} tokens and accepted unknown tokens without saying so")
        faults.append("trained on rows that are also in the dev set")
        if not task.links_pairs:
            faults.append("let pairs that share a text fall on both sides of a dev set that it held out")
        if spec.metric == "f1":
            faults.append(f"took the F1 of {task.labels[1]!r}, rare or not")
        faults.append("took a missing label, several labels or stray quotes for a class")
    return (f"queued by sb 0.1.0, which {'; '.join(faults)}. Queue it again to check the score",) if faults else ()


def pretraining_errata(spec: PretrainSpec, facts: Facts) -> list[str]:
    """Only 0.1.0 wrote `facts.corpus`, and only later releases write `facts.sample`."""
    notes = []
    final = spec.settings["final_mask_rate"]
    if spec.release == "0.1.0" and spec.recipe == "fast" and "mask_rate" in spec.space and final:
        notes.append(f"queued by sb 0.1.0, which moved a searched mask_rate to {final} by the last step")
    if not facts.corpus:
        return notes
    faults = [_LOWER_CASED] * _was_lower_cased(spec.start.name if spec.start else str(spec.tokenizer))
    if facts.steps:
        faults.append("read a corpus from its start, not a sample of it, and began most inputs inside a sentence")
    if spec.eval_corpus and PurePath(spec.eval_corpus).is_relative_to(spec.corpus):
        faults.append("trained on the evaluation corpus")
    if spec.start and not spec.start.job and not facts.sample:
        faults.append("dropped any pooler of the model that it went on from")
    if faults:
        notes.append(f"pretrained by sb 0.1.0, which {'; '.join(faults)}")
    if facts.sample and facts.steps:
        notes.append("its pretraining began under sb 0.1.0, and went on with other inputs and other held-out text")
    return notes


@cache
def _was_lower_cased(source: str) -> bool:
    """It can be told of a folder that is still there, and not of a Hub id."""
    try:
        return Path(source).is_absolute() and is_cased_unawares(Path(source))
    except (OSError, ValueError):
        return False
