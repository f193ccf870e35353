"""p-norm MKL, and SimpleMKL."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from dmckp.learners import simplex
from dmckp.learners.learner import Gap, Learned, Learner, uniform
from dmckp.settings.validation import number
from dmckp.solver import svm
from dmckp.stack import KernelStack


@dataclass
class PNorm(Learner):
    """Minimise the SVM's own objective over μ ≥ 0 with ‖μ‖_p = 1 (Kloft, Brefeld, Sonnenburg and Zien, 2011).

    The weights are reported with sum 1, and the SVM's C is multiplied by Σμ, which gives the same classifier.

    Parameters
    ----------
    p
        1 gives sparse weights, and a large p equal ones.
    gap
        The relative gap to stop at.
    """

    kind = "pnorm"
    uses_cost = True
    p: Annotated[float, number(1, 100)] = 2.0
    gap: Gap = 1e-3

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        converged, start = True, None

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal converged, start
            norm = np.linalg.norm(weights, self.p)
            mu = weights / norm
            solution = svm(stack.combined(mu), y, np.array([cost]), starts=start, tolerance=self.gap / 20)
            converged, start = converged and not solution.statuses.any(), solution.coefficients
            slope = -stack.forms(start[0]) / 2
            return -solution.objectives[0], (slope - (mu @ slope) * mu ** (self.p - 1)) / norm

        found = simplex.minimise(objective, uniform(stack.count), self.gap)
        scale = 1 / float(np.linalg.norm(found.weights, self.p))
        return Learned(found.weights, converged and found.converged, objective=found.value, scale=scale)


@dataclass
class SimpleMKL(Learner):
    """`PNorm` with p = 1: the problem of Rakotomamonjy, Bach, Canu and Grandvalet (2008). Its weights are sparse."""

    kind = "simplemkl"
    uses_cost: ClassVar[bool] = True
    gap: Gap = 1e-3

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        return PNorm(1.0, self.gap).learn(stack, y, cost, memo)
