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
    rows = sorted(zip(keys, whole.labels, _strata(kind, whole), strict=True))
    for key, stratum in {key: stratum for key, _, stratum in rows}.items():
        strata[stratum].append(key)
    return keys, [strata[name] for name in sorted(strata)]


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
