"""Cutting many rows into leaves of near neighbours."""

from typing import NamedTuple

import numpy as np

from dmckp.kernels.columns import ColumnKernel

_MOST_JUDGED = 2000  # rows, on which a cut is chosen


class Cut(NamedTuple):
    column: int
    position: float
    is_above: bool


def leaves(kernel: ColumnKernel, rows: np.ndarray, size: int) -> list[tuple[list[Cut], np.ndarray]]:
    """The cuts that lead to each leaf, and its rows' numbers. Of more equal rows than fit, the first are kept."""
    found, pending = [], [(list[Cut](), np.arange(len(rows)))]
    while pending:
        cuts, members = pending.pop()
        if len(members) <= size or not (cut := _best_cut(kernel, rows, members, size)):
            found.append((cuts, members[:size]))
            continue
        for side in (cut, cut._replace(is_above=False)):
            pending.append(([*cuts, side], members[(rows[members, 2 * side.column] > side.position) == side.is_above]))
    return found


def members(cuts: list[Cut], rows: np.ndarray) -> np.ndarray:
    inside = np.ones(len(rows), bool)
    for column, position, is_above in cuts:
        inside &= (rows[:, 2 * column] > position) == is_above
    return np.flatnonzero(inside)


def _best_cut(kernel: ColumnKernel, rows: np.ndarray, members: np.ndarray, size: int) -> Cut | None:
    """The one that puts most distance between even sides, each of which takes a whole number of leaves."""
    count = -(-len(members) // size)
    for sample in (rows[members[:_MOST_JUDGED]], rows[members]) if len(members) > _MOST_JUDGED else (rows[members],):
        positions = sample[:, ::2]
        middles = np.quantile(positions, count // 2 / count, axis=0, method="lower")
        # Where many rows share the middle value, it joins the side that leaves them most even.
        lower = np.abs((positions < middles).mean(axis=0) - 0.5) < np.abs((positions <= middles).mean(axis=0) - 0.5)
        is_above = np.where(lower, positions >= middles, positions > middles)
        share, sides = is_above.mean(axis=0), [np.repeat(each, 2, axis=1) for each in (is_above, ~is_above)]
        d, e = kernel.distances(*((sample * each).sum(axis=0) / np.maximum(each.sum(axis=0), 1) for each in sides))
        (rates, smooth, *_), weights = kernel.relevances, kernel.weights
        merits = share * (1 - share) * (weights[0] * rates * d + weights[1] * np.sqrt(smooth * e))
        if merits.max() > 0:
            own, side = positions[:, (column := int(merits.argmax()))], is_above[:, column]
            return Cut(column, float(own[~side].max() + own[side].min()) / 2, True)
    return None
