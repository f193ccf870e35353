"""A kernel too large for memory: solve working sets in memory, and refresh the gradient tile by tile.

Where one set cannot hold all that moves, the next is solved while the gradient is still being refreshed for the last.
That set is chosen from a gradient one round old, but is solved on its true one, so every round still descends.

Stored tiles are dear to read, so the rows that can still move are copied out, and solved on by themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from dmckp.solver import working_set
from dmckp.solver.descent import verdict
from dmckp.solver.program import CAPPED, OPTIMAL, Program, Solution, objective_of

MOST_SWEEPS = 200  # a solve is capped once it has refreshed this many times as many rows as there are
FEWEST_OVERLAPPED = 16_000  # rows
_MOST_MOVABLE = 0.7  # of the rows: so many are solved on by themselves
_SHRUNK_GAIN = 50  # by which those rows' violation must fall, before all are looked at again
_GAINS = (2, 8)  # by which a set is solved more closely than in memory: any, and one that few rounds must serve


class WorkingSet(NamedTuple):
    members: np.ndarray
    program: Program
    values: np.ndarray
    gradient: np.ndarray  # but for the change that is pending


class Tiles(Protocol):
    """A kernel matrix, wherever its tiles are made."""

    @property
    def is_stored(self) -> bool:
        """Whether any set of rows costs a read of every tile."""

    def product(self, v: np.ndarray) -> np.ndarray:
        """Kv, from only the rows where v ≠ 0."""

    def start(self, chosen: WorkingSet, pending: np.ndarray) -> Callable[[], np.ndarray]:
        """Begin to solve a set. What is returned waits for its new values."""

    def within(self, rows: np.ndarray) -> "BlockwiseKernel": ...


@dataclass
class BlockwiseKernel:
    diagonal: np.ndarray
    tiles: Tiles
    first_size: int  # of the working set, which grows while progress is slow
    largest_size: int

    def minimise(self, program: Program, starts: np.ndarray) -> Solution:
        v, g = np.zeros(len(self.diagonal)), program.linear.copy()
        if len(starts):  # later starts would each cost a pass, for little gain over the previous scale
            v[:] = starts[0]
            self._refresh(g, v.copy(), program)
            working_set.fit_length(v, g, program)
        solved = []
        status, bias = CAPPED, 0.0
        for step, scale in enumerate(program.scales):
            previous = program.scales[step - 1]
            if status != OPTIMAL or working_set.count_at_box(v, program, previous):
                if step > 0:
                    working_set.rescale(v, g, program, previous, scale)
                status, bias = self._descend(v, g, program._replace(scales=np.array([scale])))
            solved.append((v.copy(), bias, objective_of(v, g, program.linear), status))
        return Solution(*map(np.array, zip(*solved, strict=True)))

    def _descend(self, v: np.ndarray, g: np.ndarray, program: Program) -> tuple[int, float]:
        lower, upper = program.scales[0] * program.lower, program.scales[0] * program.upper
        height = float(self.diagonal.max()) + program.ridge
        size, refreshed, crowded = self.first_size, 0, 0
        room, pending = np.empty(len(v) + 1, np.uint32), np.zeros(len(v))
        while True:
            # Rows whose change is pending have no true gradient yet, and stay where they are.
            bounds = np.where(pending != 0, v, lower), np.where(pending != 0, v, upper)
            status, violation, bias = verdict(v, g, *bounds, program, height)
            if status != CAPPED or refreshed > MOST_SWEEPS * len(v) or not np.isfinite(bias):
                if not pending.any():
                    return status, bias
                self._refresh(g, pending, program)
                continue
            members = _movable(v, g + bias, lower, upper, violation) if self.tiles.is_stored and refreshed else room[:0]
            if self.first_size < len(members) < _MOST_MOVABLE * len(v):
                values, overlaps = v[members], False
                part = _on(program, members, max(0.9 * program.tolerance, violation / _SHRUNK_GAIN))
                self.tiles.within(members)._descend(values, g[members], part)
            else:
                stuck = crowded * (size == self.largest_size)
                count, free = working_set.choose(v, g, *bounds, bias, size, size // 2, stuck, refreshed, room)
                members, free = room[:count].astype(np.int64), free + int(np.count_nonzero(pending))
                aim = violation / _GAINS[bool(self.tiles.is_stored or working_set.holds(size, free))]
                part = _on(program, members, working_set.interim_tolerance(program.tolerance, aim))
                solved = self.tiles.start(WorkingSet(members, part, v[members], g[members]), pending)
                self._refresh(g, pending, program)
                values = solved()
                overlaps = len(v) >= FEWEST_OVERLAPPED and free > 1.5 * size and not self.tiles.is_stored
                visits = max(int(np.count_nonzero(values != v[members])), len(members) // 4)
                size, crowded = working_set.grow(size, self.largest_size, crowded + visits, free)
            pending[members], v[members] = values - v[members], values
            refreshed += len(members)
            if not overlaps:
                self._refresh(g, pending, program)

    def _refresh(self, g: np.ndarray, pending: np.ndarray, program: Program) -> None:
        if pending.any():
            g += self.tiles.product(pending) + program.ridge * pending
            pending[:] = 0


def _movable(v: np.ndarray, slopes: np.ndarray, lower: np.ndarray, upper: np.ndarray, violation: float) -> np.ndarray:
    """The free rows, and those at a bound that violate the conditions, or nearly."""
    return np.flatnonzero(((lower < v) & (v < upper)) | (np.where(v < upper, slopes, -slopes) < violation / 4))


def _on(program: Program, rows: np.ndarray, tolerance: float) -> Program:
    return program._replace(
        linear=program.linear[rows], lower=program.lower[rows], upper=program.upper[rows], tolerance=tolerance
    )
