"""How rows are split. Splits depend on the labels, the groups, the copies and the seed alone, so methods share them."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from dmckp.errors import InputError
from dmckp.fitting.folds import Fold, Split, one_of_each_case, stratified_folds
from dmckp.settings.validation import Flag, number, one_of, validated
from dmckp.views.dataset import Dataset


@validated
class Protocol:
    """The kind "holdout" repeats stratified 60/20/20 splits, and "nested" is stratified nested cross-validation.
    "repeated" tests on stratified 30% samples, and cross-validates within the other rows.

    A dataset with a test set of its own has one split instead: a 70/30 hold-out of its training rows,
    then a refit on all of them.
    """

    kind: Annotated[str, one_of("protocol", ("holdout", "nested", "repeated"))] = "holdout"
    splits: Annotated[int, number(1, whole=True)] | None = None  # how many to run: by default 10, or every outer fold
    folds: Annotated[int, number(2, whole=True)] = 10
    inner_folds: Annotated[int, number(2, whole=True)] = 10
    shuffle: Flag = True  # of nested folds
    enough_rows: Annotated[int, number(1, whole=True)] | None = None  # nested folds end once they hold out so many

    def split(self, dataset: Dataset, seed: int) -> list[Split]:
        # The catalogue's datasets are split as in the literature, with no regard for copies.
        dataset, rows = dataset if dataset.is_own else replace(dataset, table=None), np.arange(len(dataset.labels))
        if dataset.test_rows is not None:
            train = np.setdiff1d(rows, dataset.test_rows)
            held_out, rest = _shares(dataset, train, [0.3], [seed, 0])
            return [Split([Fold(rest, held_out)], Fold(train, dataset.test_rows))]
        if self.kind == "holdout":
            shares = (_shares(dataset, rows, [0.2, 0.2], [seed, k]) for k in range(self.splits or 10))
            return [Split([Fold(train, held_out)], Fold(train, test)) for test, held_out, train in shares]
        order = seed if self.shuffle else None
        if self.kind == "repeated":
            outer = [Fold(*_shares(dataset, rows, [0.3], [seed, k])[::-1]) for k in range(self.splits or 10)]
        else:
            outer = stratified_folds(dataset, rows, self.folds, order)
            outer = outer[: self.splits] if self.splits else self._enough(outer)
        return [Split(self._enough(stratified_folds(dataset, f.train, self.inner_folds, order)), f) for f in outer]

    def _enough(self, folds: list[Fold]) -> list[Fold]:
        held_out = np.cumsum([len(fold.held_out) for fold in folds])
        return folds[: np.searchsorted(held_out, self.enough_rows or np.inf) + 1]


def _shares(dataset: Dataset, rows: np.ndarray, shares: list[float], seed: list[int]) -> list[np.ndarray]:
    """Stratified parts of the given sizes, and then the rest. Each gets a row of every class that has enough."""
    random = np.random.default_rng(seed)
    if dataset.groups is not None:
        folds = stratified_folds(dataset, rows, round(1 / shares[0]), int(random.integers(2**31)))
        parts = [fold.held_out for fold in folds[: len(shares)]]
        rest = np.setdiff1d(rows, np.concatenate(parts), assume_unique=True)
    else:
        first, case_of = one_of_each_case(dataset, rows)
        strata, part_of = dataset.task.strata(dataset.labels[rows[first]]), np.full(len(first), len(shares), np.int8)
        for stratum in np.flatnonzero(np.bincount(strata)):
            members = random.permutation(np.flatnonzero(strata == stratum))[::-1]
            ends = np.minimum(np.cumsum([max(round(share * len(members)), 1) for share in shares]), len(members) - 1)
            for part, taken in enumerate(np.split(members, ends)):
                part_of[taken] = part
        *parts, rest = (rows.compress(part_of[case_of] == part) for part in range(len(shares) + 1))
    if not all(map(len, parts)):
        raise InputError(
            f"{dataset.name} has too few rows to split. It needs at least 3; with classes, of two of them."
        )
    return [*parts, rest]
