"""How rows are split. Splits depend on the labels, the groups and the seed alone, so methods share them."""

import warnings
from typing import Annotated, NamedTuple

import numpy as np

from dmckp.errors import InputError
from dmckp.fitting.sweep import Fold
from dmckp.validation import Flag, number, one_of, validated
from dmckp.views.dataset import Dataset


class Split(NamedTuple):
    validation: list[Fold]  # to choose on; no test row is in them
    final: Fold  # the rows that the chosen model trains on, and the test rows


@validated
class Protocol:
    """The kind "holdout" repeats stratified 60/20/20 splits, and "nested" is stratified nested cross-validation.

    A dataset with a test set of its own has one split instead: a 70/30 hold-out of its training rows,
    then a refit on all of them.
    """

    kind: Annotated[str, one_of("protocol", ("holdout", "nested"))] = "holdout"
    splits: Annotated[int, number(1, whole=True)] | None = None  # how many to run: by default 10, or every outer fold
    folds: Annotated[int, number(2, whole=True)] = 10
    inner_folds: Annotated[int, number(2, whole=True)] = 10
    shuffle: Flag = True  # of nested folds

    def split(self, dataset: Dataset, seed: int) -> list[Split]:
        rows = np.arange(len(dataset.labels))
        if dataset.test_rows is not None:
            train = np.setdiff1d(rows, dataset.test_rows)
            held_out, rest = _shares(dataset, train, [0.3], [seed, 0])
            return [Split([Fold(rest, held_out)], Fold(train, dataset.test_rows))]
        if self.kind == "holdout":
            shares = (_shares(dataset, rows, [0.2, 0.2], [seed, k]) for k in range(self.splits or 10))
            return [Split([Fold(train, held_out)], Fold(train, test)) for test, held_out, train in shares]
        order = seed if self.shuffle else None
        outer = _folds(dataset, rows, self.folds, order)[: self.splits]
        return [Split(_folds(dataset, fold.train, self.inner_folds, order), fold) for fold in outer]


def _shares(dataset: Dataset, rows: np.ndarray, shares: list[float], seed: list[int]) -> list[np.ndarray]:
    """Stratified parts of the given sizes, and then the rest. Each gets a row of every class that has enough."""
    random = np.random.default_rng(seed)
    if dataset.groups is not None:
        folds = _folds(dataset, rows, round(1 / shares[0]), int(random.integers(2**31)))
        parts = [fold.held_out for fold in folds[: len(shares)]]
    else:
        taken: list[list[int]] = [[] for _ in shares]
        for label in np.unique(dataset.labels[rows]):
            members = list(random.permutation(rows[dataset.labels[rows] == label]))
            for part, size in zip(taken, [max(round(share * len(members)), 1) for share in shares], strict=True):
                part += [members.pop() for _ in range(min(size, len(members) - 1))]
        parts = [np.array(sorted(part), np.int64) for part in taken]
    if not all(map(len, parts)):
        raise InputError(f"{dataset.name} has too few rows to split. It needs at least 3 of each of two classes.")
    return [*parts, np.setdiff1d(rows, np.concatenate(parts))]


def _folds(dataset: Dataset, rows: np.ndarray, count: int, seed: int | None) -> list[Fold]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    groups = None
    if dataset.groups is not None:
        distinct, groups = np.unique(dataset.groups[rows], return_inverse=True)
        if len(distinct) < count:
            raise InputError(f"{dataset.name} has {len(distinct)} groups, but its splits need at least {count}.")
        # Renumbered at random, since the splitter deals equal groups out in their order.
        groups = groups if seed is None else np.random.default_rng(seed).permutation(len(distinct))[groups]
        splitter = StratifiedGroupKFold(count)
    else:
        splitter = StratifiedKFold(count, shuffle=seed is not None, random_state=seed)
    if np.bincount(dataset.labels[rows]).max() < count:
        raise InputError(f"No class of {dataset.name} has enough rows for {count} folds. Use fewer folds.")
    with warnings.catch_warnings(action="ignore"):  # a class with fewer rows than folds is absent from some
        return [Fold(rows[a], rows[b]) for a, b in splitter.split(rows, dataset.labels[rows], groups)]
