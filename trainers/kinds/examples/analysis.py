"""Where a model fails on a split, as plain data."""

import heapq
from collections import Counter
from itertools import chain
from typing import Any

from sb.trainers.data.tasks.split import Texts
from sb.trainers.kinds.kind import NOTHING, Answer, Kind

MISTAKES = 50
_LONGEST_TEXT = 2000  # characters


class Confusions:
    """The confusion matrix in what `analyse` returns."""

    def __init__(self, found: dict[str, Any]) -> None:
        self.counts = Counter({(item["true"], item["predicted"]): item["count"] for item in found["confusion"]})
        self.names = list(dict.fromkeys(chain((item["name"] for item in found["classes"]), *self.counts)))

    def line(self, true: str) -> list[int]:
        return [self.counts[true, said] for said in self.names]

    def commonest(self, most: int) -> list[tuple[str, str, int]]:
        """Of the mistakes: the true class, the predicted one and the count."""
        return [(true, said, count) for (true, said), count in self.counts.most_common() if true != said][:most]


def analyse(kind: Kind, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> dict[str, Any]:
    metric, cases = kind.task.metrics[0], list(kind.cases(texts, answers, labels))
    answer, constant = kind.constant(texts, labels)
    pairs = Counter((case.true, case.said) for case in cases if kind.task.labels)
    true, said = Counter[str](), Counter[str]()
    for (name, given), count in pairs.items():
        true[name] += count
        said[kind.counted_as(given)] += count
    classes = [
        {
            "name": name,
            "precision": 100 * pairs[name, name] / said[name] if said[name] else None,
            "recall": 100 * pairs[name, name] / true[name] if true[name] else None,
            "f1": 200 * pairs[name, name] / (true[name] + said[name]),
            "count": true[name],
        }
        for name in sorted((true | said).keys() - {NOTHING}, key=lambda name: (-true[name], name))
    ]
    wrong = heapq.nlargest(
        MISTAKES, (case for case in cases if case.true != case.said), key=lambda case: case.confidence
    )
    return {
        "metric": metric,
        "score": kind.scores([item.label for item in answers], labels)[metric],
        "examples": len(labels),
        "baseline": {"answer": answer, "score": kind.scores(constant, labels)[metric]},
        "classes": classes,
        "confusion": [{"true": a, "predicted": b, "count": count} for (a, b), count in sorted(pairs.items())],
        "mistakes": [
            {
                "example": case.example,
                "texts": [text[:_LONGEST_TEXT] for text in kind.readable(texts[case.example])],
                "true": case.true,
                "predicted": case.said,
                "confidence": case.confidence,
                "detail": case.detail,
            }
            for case in wrong
        ],
    }
