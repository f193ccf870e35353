"""R-MKL."""

from dataclasses import dataclass

import numpy as np

from dmckp.learners import simplex
from dmckp.learners.learner import NO_SIGNAL, Gap, Learned, Learner, uniform
from dmckp.learners.margins import Margins
from dmckp.learners.measures import squared_radii
from dmckp.solver.problems import ZERO_MARGIN
from dmckp.stack import KernelStack


@dataclass
class RMKL(Learner):
    """Sparse weights that trade the margin against the radius (Do, Kalousis, Woznica and Hilario, 2009).

    They minimise, over the simplex, the convex J(μ) = max Σα − ½ αᵀY(K_μ + (Σ_r μ_r r_r² / C) I)Yα with
    α ≥ 0 and yᵀα = 0, where r_r is the radius of the ball that encloses the rows under kernel r, and C is
    the SVM's. J is 2/ρ² for that kernel.

    Parameters
    ----------
    gap
        The relative duality gap to stop at.
    """

    kind = "rmkl"
    uses_cost = True
    gap: Gap = 1e-3

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        radii, converged = squared_radii(stack, memo)
        if radii.max() <= ZERO_MARGIN:
            return Learned(uniform(stack.count), converged, NO_SIGNAL)
        ridges = np.maximum(radii, 1e-6 * radii.max()) / cost  # a constant kernel must not make J infinite
        margins = Margins(stack, y, ridges, self.gap / 20, memo, converged)

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            squared, distances = margins(weights)
            return 2 / squared, -2 * distances / squared**2

        start = memo.get("weights", ())
        found = simplex.minimise(objective, start if len(start) == stack.count else uniform(stack.count), self.gap)
        memo["weights"] = found.weights
        return Learned(found.weights, margins.converged and found.converged, objective=found.value)
