"""Cutting many rows into leaves of near neighbours."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dmckp.kernels.columns import ColumnKernel

_MOST_JUDGED = 2000  # rows, on which a cut is chosen


class Cut(NamedTuple):
    column: int
    position: float
    is_above: bool


def leaves(kernel: ColumnKernel, rows: np.ndarray, size: int) -> Iterator[tuple[list[Cut], np.ndarray]]:
    """The cuts that lead to each leaf, and its rows' numbers, by their first row.

    Of more equal rows than fit, the first are kept.
    """
    pending = [(0, list[Cut](), np.arange(len(rows)))]
    while pending:
        _, cuts, members = heapq.heappop(pending)
        if len(members) <= size or not (cut := _best_cut(kernel, rows, members, size)):
            yield cuts, members[:size]
            continue
        is_above = rows[members, 2 * cut.column] > cut.position
        for side, own in ((cut, members[is_above]), (cut._replace(is_above=False), members[~is_above])):
            heapq.heappush(pending, (own[0], [*cuts, side], own))


def members(cuts: list[Cut], rows: np.ndarray) -> np.ndarray:
    inside = np.ones(len(rows), bool)
    for column, position, is_above in cuts:
        inside &= (rows[:, 2 * column] > position) == is_above
    return np.flatnonzero(inside)


def routed(paths: Sequence[list[Cut]], rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Given the cuts that lead to each leaf: the number of each that has any of the rows, and those rows' numbers."""
    pending = [(0, list(range(len(paths))), np.arange(len(rows)))] if len(rows) else []
    while pending:
        depth, numbers, members = pending.pop()
        if len(numbers) == 1:
            yield numbers[0], members
            continue
        column, position, _ = paths[numbers[0]][depth]
        is_above = rows[members, 2 * column] > position
        for side in (True, False):
            if (own := members[is_above == side]).size:
                pending.append((depth + 1, [k for k in numbers if paths[k][depth].is_above == side], own))


def _best_cut(kernel: ColumnKernel, rows: np.ndarray, members: np.ndarray, size: int) -> Cut | None:
    """The one that puts most distance between even sides, each of which takes a whole number of leaves."""
    count = -(-len(members) // size)
    for judged in sorted({min(_MOST_JUDGED, len(members)), len(members)}):  # all, if those are all equal
        sample = rows[members[:judged]]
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
