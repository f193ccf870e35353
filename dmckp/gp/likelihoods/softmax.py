"""The likelihood of classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from dmckp.gp.likelihoods.likelihood import Likelihood, Points
from dmckp.solver.marginal import Marginal

SPREAD = np.pi / 8  # the mean of σ(f), for f of variance v, is about σ(mean / √(1 + v π/8))
_DAMPING, _MOMENTUM = 0.7, 0.7
_LEAST_PRECISION = 1e-4


@dataclass
class Softmax(Likelihood):
    """Classes under a softmax, by expectation propagation (Rasmussen and Williams, 2006, section 3.6).

    A row's site has one variance for all classes, so that they share one inverse. The softmax's mean is MacKay's
    (1992) approximation. A row of weight w counts as w copies.
    """

    has_noise = False
    passes = 3
    truths: np.ndarray  # each row's shares of the classes
    weights: np.ndarray

    @classmethod
    def of(cls, points: Points) -> Self:
        truths, weights = points.means, points.weights
        shares = (weights @ truths + 0.5) / (weights.sum() + 0.5 * truths.shape[1])
        curvature = (1 - shares @ shares) / (len(shares) - 1)
        targets = (truths - shares) / max(curvature, 0.25)
        return cls(targets, 1 / (curvature * weights), np.log(shares), 1, truths, weights)

    def reweighed(self, factors: np.ndarray) -> Self:
        return replace(self, variances=self.variances / factors, weights=self.weights * factors)

    def site_moves(self, points: np.ndarray, away: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The likelihood's slope over its bend."""
        return away * (self.variances[points] * self.weights[points] / _stretch(variances, self.outputs))[:, None]

    def refine(self, marginal: Marginal, prior: np.ndarray | float = 0.0, steps: int = 3) -> np.ndarray:
        noise, weights, diagonal = self.variances[:, None], self.weights[:, None], marginal.inverse.diagonal()[:, None]
        copies = np.maximum(weights, 1)
        posterior = np.maximum(noise - noise**2 * diagonal, 1e-12)
        cavity = posterior / np.maximum(1 - posterior / (noise * copies), 1e-9)
        stretch = _stretch(cavity, self.outputs)
        move, pace, last = 0.0, _DAMPING, np.inf
        for step in range(steps + 1):
            alpha = marginal.solve(self.targets - prior)
            means = self.targets - (noise + cavity / copies) * alpha
            p = scipy.special.softmax((means + self.shift) / stretch, axis=1)
            if step == steps:
                break
            # Towards α = the slope of the log likelihood, no faster than its steepest bend allows.
            slope, bend = weights * (self.truths - p) / stretch - alpha, 2 * weights * p * (1 - p) / stretch**2
            if (size := np.vdot(slope, slope)) > last:
                move, pace = 0.0, pace / 2
            move, last = _MOMENTUM * move + pace * slope / np.maximum(diagonal, bend.max(axis=1, keepdims=True)), size
            self.targets += move
        bend = (1 - (p**2).sum(axis=1, keepdims=True)) / (self.outputs * stretch**2)
        precision = weights * np.maximum(bend / (1 - cavity * bend), _LEAST_PRECISION)
        settled = 1 / ((1 - _DAMPING) / noise + _DAMPING * precision)
        self.targets += alpha * (settled - noise)  # which keeps the posterior mean where it is
        self.variances = settled[:, 0]
        return alpha


def _stretch(variances: np.ndarray, outputs: int) -> np.ndarray:
    """Of a class's log odds against the mean of the others."""
    return np.sqrt(1 + SPREAD * (1 + 1 / outputs) * variances)
