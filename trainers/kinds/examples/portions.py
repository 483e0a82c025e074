"""Divides a split with each class in proportion: into train and dev, into folds, or down to a sample."""

from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import derive_seed, fingerprint
from sb.trainers.data.tasks.split import Split
from sb.trainers.kinds.kind import Kind

_FEWEST_SOURCES = 10  # with fewer articles, a tenth of them cannot be held out
_LARGEST_GROUP = 0.05  # of the different pairs: one such group is half of a dev set


def _strata(kind: Kind, split: Split) -> list[str]:
    """Each example's class, or the rarest of its classes."""
    classes = list(map(kind.classes_in, split.labels))
    counts = Counter(chain.from_iterable(classes))
    return [min(names, key=lambda name: (counts[name], name), default="") for names in classes]


def _groups(kind: Kind, whole: Split) -> tuple[list[str], list[list[str]]]:
    """A hash for each example, and the different ones of each stratum in their order.

    So every model and seed meets the same division, and copies of an input, or questions on one article, stay on one
    side: a dev example that was trained on would flatter the score.
    """
    if whole.sources:
        are_few = len(set(whole.sources)) < _FEWEST_SOURCES
        sources = [texts[kind.passage] for texts in whole.texts] if are_few else whole.sources
        keys = list(map(fingerprint, sources))
        return keys, [sorted(set(keys))]
    keys, strata = [fingerprint(kind.identity(texts)) for texts in whole.texts], defaultdict(list)
    classes, ranks = _strata(kind, whole), whole.labels  # a group counts under the class of its highest rank
    if kind.has_pairs and kind.task.links_pairs:
        counts = Counter(classes)
        keys, ranks = _linked(kind, whole, keys), [-counts[name] for name in classes]
    rows = sorted(zip(keys, ranks, classes, strict=True))
    for key, stratum in {key: stratum for key, _, stratum in rows}.items():
        strata[stratum].append(key)
    return keys, [strata[name] for name in sorted(strata)]


def _linked(kind: Kind, whole: Split, keys: list[str]) -> list[str]:
    """One key for all pairs that are joined by shared texts, as the hypotheses of one premise are.

    A column of a few topics would join nearly all, so then only the texts of the other column count.
    """
    from scipy.sparse import coo_array, csgraph

    numbers: dict[object, int] = {key: number for number, key in enumerate(sorted(set(keys)))}
    ordered, pairs = list(map(str, numbers)), np.array([numbers[key] for key in keys])
    columns = np.array(
        [[numbers.setdefault(kind.identity((text,)), len(numbers)) for text in texts] for texts in whole.texts]
    ).T
    for texts in (columns, columns[:1], columns[1:]):
        edges = np.tile(pairs, len(texts)), texts.ravel()
        _, groups = csgraph.connected_components(coo_array((np.ones(texts.size), edges), (len(numbers),) * 2), False)
        _, firsts, places, sizes = np.unique_all(groups[: len(ordered)])
        if sizes.max() <= _LARGEST_GROUP * len(ordered):
            return [ordered[first] for first in firsts[places[pairs]]]
    return keys


def hold_out(kind: Kind, whole: Split, place: Path) -> tuple[Split, Split]:
    """The rest, and a tenth of each class."""
    keys, strata = _groups(kind, whole)
    held = {key for group in strata for key in group[: max(round(len(group) / 10), len(group) > 1)]}
    if len(held) < (1 if whole.sources else 2):
        raise InputError(f"{place} has too few different examples to hold some out. Add more, or a dev file.")
    return whole.where([key not in held for key in keys]), whole.where([key in held for key in keys])


def in_folds(kind: Kind, whole: Split, count: int, place: Path) -> Split:
    """The same examples, fold after fold."""
    keys, strata = _groups(kind, whole)
    folds = {key: index % count for index, key in enumerate(chain.from_iterable(strata))}
    if len(folds) < count:
        raise InputError(f"{place} has {len(folds)} different examples, too few for {count} folds.")
    parts = [whole.where([folds[key] == fold for key in keys]) for fold in range(count)]
    joined = sum(parts[1:], parts[0])
    return Split(joined.texts, joined.labels, remarks=whole.remarks, folds=list(map(len, parts)))


def sample(kind: Kind, whole: Split, count: int, seed: int) -> Split:
    """A larger sample of the same seed holds every smaller one. Each class gets a row before any gets a second."""
    strata, turns = np.array(_strata(kind, whole)), np.zeros(len(whole))
    order = np.random.default_rng(derive_seed(seed, "rows")).permutation(len(whole))
    for name in np.unique(strata):
        members = order[strata[order] == name]
        turns[members] = np.append(-len(members), (np.arange(1, len(members)) + 0.5) / len(members))
    return whole.where(np.isin(np.arange(len(whole)), order[turns[order].argsort(kind="stable")[:count]]).tolist())
