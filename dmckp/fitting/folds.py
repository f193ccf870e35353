"""Cutting rows into folds."""

import warnings
from typing import NamedTuple

import numpy as np

from dmckp.errors import InputError
from dmckp.views.dataset import Dataset


class Fold(NamedTuple):
    train: np.ndarray
    held_out: np.ndarray


class Split(NamedTuple):
    validation: list[Fold]  # to choose on; no test row is in them
    final: Fold  # the rows that the chosen model trains on, and the test rows


def stratified_folds(data: Dataset, rows: np.ndarray, count: int, seed: int | None) -> list[Fold]:
    """Without a seed, the rows keep their order. A group is never split up."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    groups, strata = None, data.task.strata(data.labels[rows])
    if count < 2 or np.bincount(strata).max() < count:
        raise InputError(f"{data.name} cannot be cut into {count} folds. Use fewer folds, but at least 2.")
    if data.groups is not None:
        distinct, groups = np.unique(data.groups[rows], return_inverse=True)
        if len(distinct) < count:
            raise InputError(f"{data.name} has {len(distinct)} groups, but its splits need at least {count}.")
        # Renumbered at random, since the splitter deals equal groups out in their order.
        groups = groups if seed is None else np.random.default_rng(seed).permutation(len(distinct))[groups]
        splitter = StratifiedGroupKFold(count)
    else:
        splitter = StratifiedKFold(count, shuffle=seed is not None, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # a class with fewer rows than folds is absent from some
        return [Fold(rows[a], rows[b]) for a, b in splitter.split(rows, strata, groups)]
