"""MEMO."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dmckp.learners import simplex
from dmckp.learners.learner import Gap, Learned, Learner, uniform
from dmckp.learners.margins import Margins, Ridge, ridges_for
from dmckp.learners.measures import Moments
from dmckp.settings.validation import number
from dmckp.stack import KernelStack


@dataclass
class MEMO(Learner):
    """A wide margin from a simple kernel: minimum effort, maximum output (Lauriola, Polato and Aiolli, 2018).

    It maximises ρ²(μ) + ½ θ μᵀQμ over the simplex, where Q_rs = ⟨K_r, K_s⟩ is scaled to a mean diagonal of 1.
    At a fixed trace, a greater Frobenius norm is a lower spectral ratio. For θ > 0 the problem is not concave,
    and this is the local maximum that is reached from equal weights.

    Parameters
    ----------
    theta
        θ, how much simplicity counts beside the margin.
    ridge
        As for `GRAM`.
    gap
        As for `GRAM`.
    """

    kind = "memo"
    theta: Annotated[float, number(0, 1e12)] = 1e-3
    ridge: Ridge = 1e-3
    gap: Gap = 1e-3

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        products = Moments.of(stack).products
        simplicity = self.theta * products / max(products.diagonal().mean(), 1e-300)
        margins = Margins(stack, y, ridges_for(stack, self.ridge), self.gap / 20, memo)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            squared, distances = margins(weights)
            return -squared - weights @ simplicity @ weights / 2, -distances - simplicity @ weights

        found = simplex.minimise(loss, uniform(stack.count), self.gap)
        return Learned(found.weights, margins.converged and found.converged, objective=-found.value)
