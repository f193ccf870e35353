"""Whether the repeats of a training row are separate observations, or copies of one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.kernels import Features

FEW = 10  # points, or distinct rows: too few to be the cases of a fine table
CROWD = 30  # typical rows at one point, from which it was surely met by chance
FINE, FULL = 0.01, 0.9  # shares of the grid of the columns' values that the points fill
_MOST_COPIES = 20  # of a typical row. Counts that vary more than they would make them do so since columns go together.


class Coarseness(NamedTuple):
    unit: float  # the count of a typical observation
    is_by_chance: np.ndarray  # for each distinct row, whether new rows may well meet its point
    is_counted: np.ndarray  # and whether its repeats are separate observations
    may_recur: bool  # whether the training rows show how far to trust a new row's equals


def coarseness(
    views: Sequence[Features], rows: np.ndarray, places: np.ndarray, truths: np.ndarray, counts: np.ndarray
) -> Coarseness:
    """Given a row of each point; and each distinct row's point, target and count.

    A table is coarse if it has few points, or if they often have several targets. No copying changes either.
    """
    columns, fill = _grid(views, rows)
    targets = pd.factorize(truths.argmax(axis=1) if truths.shape[1] > 1 else truths[:, 0])[0]
    is_mixed, is_lone = np.bincount(places) > 1, np.bincount(targets)[targets] == 1
    is_lone &= len(targets) >= FEW and is_lone.mean() > 0.9  # a measurement does not recur by chance
    least = counts.min()  # the whole table may have been given several times
    times = least if len(counts) >= FEW and not (counts % least).any() else 1.0
    is_coarse = is_mixed.mean() > (0 if fill > FULL else 0.02 if fill > 0.5 else 1 if is_lone.any() else 0.5)
    if is_coarse and columns and not is_lone.any():
        is_coarse = not _is_overdispersed(columns, fill, places, truths, counts / times)
    is_crowded = is_mixed & (np.bincount(places, counts) >= CROWD * np.median(counts))
    is_by_chance = (is_coarse | is_crowded | (len(rows) < FEW))[places]
    is_counted = is_by_chance & ~is_lone
    # A point that is met by chance may be frequent and have one target all the same, so the rarer rows set a bound.
    unit = times if is_counted.all() else min(counts[~is_counted].mean(), 5 * np.quantile(counts[~is_counted], 0.25))
    return Coarseness(float(unit), is_by_chance, is_counted, not FINE <= fill <= FULL)


def _grid(views: Sequence[Features], rows: np.ndarray) -> tuple[list[np.ndarray], float]:
    """The columns' codes at these rows, and how many of them a new row would equal, were the columns independent.

    None and 0, where that is hardly any. Structures are never equal so.
    """
    columns, fill, pairs = list[np.ndarray](), float(len(rows)), max(len(rows) * (len(rows) - 1.0), 1)
    for each in views:
        if sparse.issparse(each.matrix) or each.matrix.dtype == object:
            return [], 0.0
        for column in each.matrix.T:
            codes = pd.factorize(column[rows])[0]
            if codes.any() and not (columns and np.array_equal(codes, columns[-1])):  # as a number's score would be
                columns.append(codes)
                tallies = np.bincount(codes)
                if (fill := fill * float(tallies @ (tallies - 1.0)) / pairs) < FINE:
                    return [], 0.0
    return columns, fill


def _is_overdispersed(
    columns: list[np.ndarray], fill: float, places: np.ndarray, truths: np.ndarray, counts: np.ndarray
) -> bool:
    """Whether some rows of a coarse table were copied. That raises two of Pearson's χ² over their degrees of freedom:
    of the points' counts about independent columns, and of their targets about an additive model.
    """
    sizes, total = np.bincount(places, counts), counts.sum()
    expected = total * np.prod([np.bincount(codes, sizes)[codes] / total for codes in columns], axis=0)
    of_counts = ((sizes**2 / expected).sum() - total) * min(fill, 1) / len(sizes)
    within = between = 0.0
    for errors in truths.T.copy():
        for codes in 2 * [each[places] for each in columns]:
            errors -= (np.bincount(codes, counts * errors) / np.bincount(codes, counts))[codes]
        within += counts @ errors**2 / total
        between += (np.bincount(places, counts * errors) ** 2 / sizes).mean()
    by_chance = 1.1 + 2 * np.sqrt(2 / len(sizes))
    return bool(by_chance < of_counts < _MOST_COPIES and between > by_chance * within)
