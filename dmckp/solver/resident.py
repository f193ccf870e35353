"""A kernel whose plane is in memory."""

import math
from functools import cached_property

import numpy as np

from dmckp.kernels.gram import DENSE, LOOKUP, WeightedSum, diagonal_of
from dmckp.solver.descent import Memory, follow_path, improve
from dmckp.solver.program import Program, Solution
from dmckp.solver.smo import LARGEST_BLOCK


def allocate(n: int, kind: int, budget: int) -> Memory:
    """Buffers for n rows within `budget` bytes. Pages that the solver never touches cost nothing."""
    entries = max(budget // 8, 4096)
    caches_rows = kind not in (DENSE, LOOKUP)
    side = min(max(2 * n, 16), LARGEST_BLOCK, math.isqrt(entries // (4 if caches_rows else 2)))
    rows = min(n * n, max(entries - 2 * side * side, n)) if caches_rows else 0
    return Memory(np.empty(rows), np.empty(side * side), np.empty(side * side))


class ResidentKernel:
    """K = gram + ridge·I, solved on by the compiled loops."""

    def __init__(self, gram: WeightedSum, ridge: float, memory: Memory) -> None:
        self.gram, self.ridge, self.memory = gram, ridge, memory
        self._own_diagonal = diagonal_of(gram)

    @cached_property
    def diagonal(self) -> np.ndarray:
        return self._own_diagonal + self.ridge

    def minimise(self, program: Program, starts: np.ndarray) -> Solution:
        count, n = len(program.scales), len(self._own_diagonal)
        solution = Solution(np.empty((count, n)), np.empty(count), np.empty(count), np.empty(count, np.int64))
        follow_path(self.gram, self._own_diagonal, self._with_ridge(program), starts, self.memory, solution)
        return solution

    def improve(self, program: Program, v: np.ndarray, gradient: np.ndarray) -> None:
        improve(self.gram, self._own_diagonal, self._with_ridge(program), v, gradient, self.memory)

    def _with_ridge(self, program: Program) -> Program:
        return program._replace(ridge=program.ridge + self.ridge) if self.ridge else program
