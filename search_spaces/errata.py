"""Faults of earlier releases that may have touched a stored score, in words for its row's footnote.

A search with a note is never pooled with one that has none, and can be queued again.
"""

from sb.search_spaces.specs import FinetuneSpec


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
