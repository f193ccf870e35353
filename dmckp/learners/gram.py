"""GRAM."""

from dataclasses import dataclass

import numpy as np

from dmckp.learners import simplex
from dmckp.learners.learner import Gap, Learned, Learner, uniform
from dmckp.learners.margins import Margins, Ridge, ridges_for
from dmckp.solver import enclosing_ball
from dmckp.stack import KernelStack


@dataclass
class GRAM(Learner):
    """Minimise the radius-margin ratio r²/ρ² of the weighted sum itself (Lauriola, Polato and Aiolli, 2017).

    r² is convex in the weights and ρ² is concave, so a local minimum is the global one.

    Parameters
    ----------
    ridge
        This share of its mean diagonal is added to each kernel's diagonal, so that the ratio stays finite where the
        classes' hulls overlap.
    gap
        The relative gap to stop at.
    """

    kind = "gram"
    ridge: Ridge = 1e-3
    gap: Gap = 1e-3

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        diagonals, ridges = stack.diagonals(), ridges_for(stack, self.ridge)
        margins = Margins(stack, y, ridges, self.gap / 50, memo)

        def ratio(weights: np.ndarray) -> tuple[float, np.ndarray]:
            ball = enclosing_ball(stack.combined(weights), memo.get("ball"), self.gap / 50, weights @ ridges)
            margins.converged &= ball.converged
            beta = memo["ball"] = ball.coefficients
            radii = diagonals @ beta - stack.forms(beta) + ridges * (1 - beta @ beta)
            squared, distances = margins(weights)
            value = weights @ radii / squared
            return value, (radii - value * distances) / squared

        found = simplex.minimise(ratio, uniform(stack.count), self.gap)
        return Learned(found.weights, margins.converged and found.converged, objective=found.value)
