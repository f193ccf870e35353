"""The machines for two classes: the SVM, and KOMD."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dmckp.errors import InputError
from dmckp.learners import Learned, Learner
from dmckp.learners.learner import uniform
from dmckp.solver import Kernel, Solution, hard_margin, svm
from dmckp.solver.program import CAPPED, OPTIMAL
from dmckp.stack import KernelStack
from dmckp.tasks.machine import Machine, Path, Solved

ONE_CLASS = "a class is absent from the training rows"
ZERO_ROWS = "some rows are zero under the kernel"


@dataclass(frozen=True)
class SVM(Machine):
    kind = "svm"
    balanced: bool = False  # whether both classes get the same total C

    def solve(self, stack: KernelStack, learner: Learner, path: Path) -> Iterator[Solved]:
        """Python runs once for each set of weights; the loop over C is compiled."""
        y, Cs = path.y, np.array(path.Cs)
        if abs(y.sum()) == len(y):
            learned, biases = Learned(uniform(stack.count), flag=ONE_CLASS), np.full(len(Cs), y[0] if len(y) else 0.0)
            yield Solved(slice(None), learned, np.zeros((len(Cs), len(y))), biases)
            return
        for span in [slice(k, k + 1) for k in range(len(Cs))] if learner.uses_cost else [slice(None)]:
            learned = learner.checked(learner.learn(stack, y, float(Cs[span][0]), path.memo), stack)
            kernel = stack.combined(learned.weights, once=path.is_one_solve)
            # A solution at a larger C, on another scale or with other shares may lie outside the box.
            if span.start == 0 or learned.scale != 1 or (path.start and path.start[0] != self):
                path.start = None
            solution = self._minimise(stack, learned.weights, kernel, learned.scale * Cs[span], path)
            path.start = (self, solution.coefficients) if learned.scale == 1 else None
            converged = learned.converged and not solution.statuses.any()
            flag = learned.flag or (None if kernel.diagonal.all() else ZERO_ROWS)
            yield Solved(span, learned._replace(converged=converged, flag=flag), solution.coefficients, solution.biases)

    def _minimise(
        self, stack: KernelStack, weights: np.ndarray, kernel: Kernel, Cs: np.ndarray, path: Path
    ) -> Solution:
        shares = path.row_weights
        if self.balanced:
            shares, sides = np.ones(len(path.y)) if shares is None else shares, (path.y > 0).astype(np.int64)
            shares = shares * shares.sum() / 2 / np.bincount(sides, shares)[sides]
        return svm(kernel, path.y, Cs, shares, path.start and path.start[1])


class KOMD(SVM):
    """KOMD with λ = 1/(1 + C) (Aiolli, Da San Martino and Sperduti, 2008).

    The threshold lies midway between the two classes' nearest points, which are made to score ±1.
    """

    kind = "komd"

    def _minimise(
        self, stack: KernelStack, weights: np.ndarray, kernel: Kernel, Cs: np.ndarray, path: Path
    ) -> Solution:
        if path.row_weights is not None and np.ptp(path.row_weights) > 0:
            raise InputError(
                'KOMD gives both classes equal weight, and takes no other. Use machine="svm" with weights.'
            )
        margins, start = [], None
        for C in Cs:
            margins.append(hard_margin(kernel, path.y, 1 / C, start))
            start = margins[-1].coefficients
        v = np.array([margin.coefficients for margin in margins])
        scores = stack.product(weights, v)
        distances, middles = (v * scores).sum(axis=1), (np.abs(v) * scores).sum(axis=1) / 2
        stretch = 2 / np.where(distances > 1e-14 * kernel.diagonal.max(), distances, 2.0)
        statuses = np.array([OPTIMAL if margin.converged else CAPPED for margin in margins])
        return Solution(stretch[:, None] * v, -stretch * middles, distances, statuses)
