"""A kernel too large for memory: solve a working set in memory, then refresh the gradient tile by tile."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dmckp.solver import working_set
from dmckp.solver.descent import verdict
from dmckp.solver.program import CAPPED, OPTIMAL, Program, Solution, objective_of
from dmckp.solver.resident import ResidentKernel

MOST_SWEEPS = 200  # a solve is capped once it has refreshed this many times as many rows as there are


@dataclass
class BlockwiseKernel:
    diagonal: np.ndarray
    product: Callable[[np.ndarray], np.ndarray]  # v ↦ Kv, reading only the rows where v ≠ 0
    resident: Callable[[np.ndarray], ResidentKernel]  # the kernel on some rows
    first_size: int  # of the working set, which grows while progress is slow
    largest_size: int

    def minimise(self, program: Program, starts: np.ndarray) -> Solution:
        v, g = np.zeros(len(self.diagonal)), program.linear.copy()
        if len(starts):  # later starts would each cost a pass, for little gain over the previous scale
            self._move(v, g, starts[0], program)
            working_set.fit_length(v, g, program)
        solved = []
        status, bias = CAPPED, 0.0
        for step, scale in enumerate(program.scales):
            previous = program.scales[step - 1]
            if status != OPTIMAL or working_set.count_at_box(v, program, previous):
                if step > 0:
                    working_set.rescale(v, g, program, previous, scale)
                status, bias = self._descend(v, g, program, scale)
            solved.append((v.copy(), bias, objective_of(v, g, program.linear), status))
        return Solution(*map(np.array, zip(*solved, strict=True)))

    def _descend(self, v: np.ndarray, g: np.ndarray, program: Program, scale: float) -> tuple[int, float]:
        lower, upper = scale * program.lower, scale * program.upper
        height = float(self.diagonal.max()) + program.ridge
        size, refreshed, crowded = self.first_size, 0, 0
        room = np.empty(len(v) + 1, np.uint32)
        while True:
            status, violation, bias = verdict(v, g, lower, upper, program, height)
            if status != CAPPED or refreshed > MOST_SWEEPS * len(v) or not np.isfinite(bias):
                return status, bias
            stuck = crowded * (size == self.largest_size)
            count, free = working_set.choose(v, g, lower, upper, bias, size, size // 2, stuck, room)
            members = room[:count]
            part = program._replace(
                linear=program.linear[members],
                lower=program.lower[members],
                upper=program.upper[members],
                scales=np.array([scale]),
                tolerance=working_set.interim_tolerance(program.tolerance, violation),
            )
            target, values = v.copy(), v[members]
            self.resident(members.astype(np.int64)).improve(part, values, g[members])
            target[members] = values
            self._move(v, g, target, program)
            refreshed += len(members)
            size, crowded = working_set.grow(size, self.largest_size, crowded + len(members), free)

    def _move(self, v: np.ndarray, g: np.ndarray, target: np.ndarray, program: Program) -> None:
        change = target - v
        g += self.product(change) + program.ridge * change
        v[:] = target
