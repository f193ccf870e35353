"""Targets as Gaussian observations of the process, so that one algorithm serves numbers and classes."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import scipy

from dmckp.auto.inverse import Inverse

_SPREAD = np.pi / 8  # the mean of σ(f), for f of variance v, is about σ(mean / √(1 + v π/8))
_DAMPING, _MOMENTUM = 0.7, 0.7
_LEAST_PRECISION = 1e-4


@dataclass
class Observations:
    """Numbers, or the indicators of classes, standardised. Their noise is learned."""

    has_noise: ClassVar[bool] = True
    leaf_rows: ClassVar[int] = 3000
    passes: ClassVar[int] = 1  # inverses that it takes to settle them
    targets: np.ndarray  # (rows, outputs)
    variances: np.ndarray  # before the noise multiplies them
    groups: np.ndarray | None

    @classmethod
    def of(cls, truths: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> tuple[Self, np.ndarray, float]:
        """And the shift and scale that lead from the process back to the target."""
        mean = np.average(truths, axis=0, weights=weights)
        variance = np.average(((truths - mean) ** 2).sum(axis=1), weights=weights) / max(len(mean) - 1, 1)
        spread = float(np.sqrt(variance)) * bool(np.ptp(truths))
        return cls((truths - mean) / (spread or np.inf), 1 / weights, groups), mean, spread

    @property
    def freedom(self) -> int:
        """The number of independent outputs: those of classes have a fixed sum."""
        return max(self.targets.shape[1] - 1, 1)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    def put(self, rows: np.ndarray, part: Self) -> None:
        self.targets[rows], self.variances[rows] = part.targets, part.variances

    def refine(self, inverse: Inverse, prior: np.ndarray | float = 0.0, steps: int = 0) -> np.ndarray:
        """Improve the observations, given the inverse of their covariance and their prior mean. Returns the α."""
        return inverse.times(self.targets - prior)


@dataclass
class Sites(Observations):
    """Classes under a softmax, by expectation propagation (Rasmussen and Williams, 2006, section 3.6).

    A row's site has one variance for all classes, so that they share one inverse. The softmax's mean is MacKay's
    (1992) approximation. A row of weight w counts as w copies.
    """

    has_noise = False
    leaf_rows = 1500
    passes = 3
    truths: np.ndarray  # one-hot
    weights: np.ndarray
    log_shares: np.ndarray  # of the classes, in every row

    @classmethod
    def of(cls, truths: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> tuple[Self, np.ndarray, float]:
        shares = (weights @ truths + 0.5) / (weights.sum() + 0.5 * truths.shape[1])
        curvature, logs = (1 - shares @ shares) / (len(shares) - 1), np.log(shares)
        targets, priors = (truths - shares) / max(curvature, 0.25), np.broadcast_to(logs, truths.shape)
        return cls(targets, 1 / (curvature * weights), groups, truths, weights, priors), logs, 1.0

    def refine(self, inverse: Inverse, prior: np.ndarray | float = 0.0, steps: int = 3) -> np.ndarray:
        noise, weights, diagonal = self.variances[:, None], self.weights[:, None], inverse.diagonal[:, None]
        copies = np.maximum(weights, 1)
        posterior = np.maximum(noise - noise**2 * diagonal, 1e-12)
        cavity = posterior / np.maximum(1 - posterior / (noise * copies), 1e-9)
        stretch = np.sqrt(1 + _SPREAD * (1 + 1 / self.freedom) * cavity)  # of a class against the mean of the others
        move, pace, last = 0.0, _DAMPING, np.inf
        for step in range(steps + 1):
            alpha = inverse.times(self.targets - prior)
            means = self.targets - (noise + cavity / copies) * alpha
            p = scipy.special.softmax((means + self.log_shares) / stretch, axis=1)
            if step == steps:
                break
            # Towards α = the slope of the log likelihood, no faster than its steepest bend allows.
            slope, bend = weights * (self.truths - p) / stretch - alpha, 2 * weights * p * (1 - p) / stretch**2
            if (size := np.vdot(slope, slope)) > last:
                move, pace = 0.0, pace / 2
            move, last = _MOMENTUM * move + pace * slope / np.maximum(diagonal, bend.max(axis=1, keepdims=True)), size
            self.targets += move
        bend = (1 - (p**2).sum(axis=1, keepdims=True)) / (self.freedom * stretch**2)
        precision = weights * np.maximum(bend / (1 - cavity * bend), _LEAST_PRECISION)
        settled = 1 / ((1 - _DAMPING) / noise + _DAMPING * precision)
        self.targets += alpha * (settled - noise)  # which keeps the posterior mean where it is
        self.variances = settled[:, 0]
        return alpha
