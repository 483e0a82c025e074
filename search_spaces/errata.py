"""Faults of earlier releases that may have touched a stored score, in words for its row's footnote.

A search with a note is never pooled with one that has none, and can be queued again.
"""

from pathlib import PurePath

from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec


def errata(spec: FinetuneSpec) -> tuple[str, ...]:
    if spec.release != "0.1.0":
        return ()
    task, faults = spec.task, []
    if task.own:
        faults.append(f"cut texts at {spec.settings['seq_len']} tokens and accepted unknown tokens without saying so")
        faults.append("trained on rows that are also in the dev set")
        if spec.metric == "f1":
            faults.append(f"took the F1 of {task.labels[1]!r}, rare or not")
        faults.append("took a missing label, several labels or stray quotes for a class")
    return (f"queued by sb 0.1.0, which {'; '.join(faults)}. Queue it again to check the score",) if faults else ()


def pretraining_errata(spec: PretrainSpec, facts: Facts) -> list[str]:
    """Only 0.1.0 wrote `facts.corpus`, and only later releases write `facts.sample`."""
    if not facts.corpus:
        return []
    faults, notes = [], []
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
