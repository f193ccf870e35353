"""Targets as Gaussian observations of the process, so that one algorithm serves numbers and classes."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import scipy

from dmckp.auto.inverse import Inverse

SPREAD = np.pi / 8  # the mean of σ(f), for f of variance v, is about σ(mean / √(1 + v π/8))
_DAMPING, _MOMENTUM = 0.7, 0.7
_LEAST_PRECISION = 1e-4


class Points(NamedTuple):
    """The targets of rows with different features. Each stands for all observations that have those."""

    means: np.ndarray  # (points, outputs)
    weights: np.ndarray  # a typical observation has 1
    groups: np.ndarray | None = None
    replicates: np.ndarray | None = None  # (points, 2): the sum of squares about the mean, and its degrees of freedom
    copies: np.ndarray | None = None  # the factor of each weight that is owed to copies, and so is no evidence

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(*(each if each is None else each[rows] for each in self))  # type: ignore[arg-type]


class HeldOut(NamedTuple):
    """The process at each point, were that or its group left out; NaN where that was not worked out."""

    outputs: np.ndarray
    variances: np.ndarray  # standardised, as the noises are
    noise: float  # of one observation; 0 under a softmax
    targets: np.ndarray  # the points' own, as Gaussian observations
    noises: np.ndarray  # of those

    def in_part(
        self, points: np.ndarray, shares: np.ndarray, weights: np.ndarray, away: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Outputs and their errors' variances, where just a share of each point's weight is left out.

        That share's target lies `away` from the point's mean. The rest is one more Gaussian observation.
        """
        outputs, noises, prior = self.outputs[points], self.noises[points], np.maximum(self.variances[points], 0)
        gain = prior / (prior * (1 - shares) + noises) * (shares < 1)
        variances = prior * (1 - gain * (1 - shares))
        if not self.noise:  # a class moves its site by the likelihood's slope over its bend
            away = away * (noises * weights / _stretch(variances, away.shape[1] - 1))[:, None]
        moves = (1 - shares)[:, None] * (self.targets[points] - outputs) - shares[:, None] * away
        return outputs + gain[:, None] * moves, variances + self.noise


def _stretch(variances: np.ndarray, freedom: int) -> np.ndarray:
    """Of a class's log odds against the mean of the others."""
    return np.sqrt(1 + SPREAD * (1 + 1 / freedom) * variances)


@dataclass
class Observations:
    """Numbers, or the indicators of classes, standardised. Their noise is learned."""

    has_noise: ClassVar[bool] = True
    leaf_rows: ClassVar[int] = 3000
    passes: ClassVar[int] = 1  # inverses that it takes to settle them
    targets: np.ndarray  # (rows, outputs)
    variances: np.ndarray  # before the noise multiplies them
    groups: np.ndarray | None
    replicates: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, points: Points) -> tuple[Self, np.ndarray, float]:
        """And the shift and scale that lead from the process back to the target."""
        truths, weights, groups, replicates, _ = points
        mean, scatter = np.average(truths, axis=0, weights=weights), 0 if replicates is None else replicates[:, 0].sum()
        squares = (weights @ ((truths - mean) ** 2).sum(axis=1) + scatter) / weights.sum()
        spread = float(np.sqrt(squares / max(len(mean) - 1, 1))) * bool(np.ptp(truths) or scatter)
        replicates = None if replicates is None else replicates / [spread**2 or np.inf, 1]
        return cls((truths - mean) / (spread or np.inf), 1 / weights, groups, replicates=replicates), mean, spread

    def within(self, noise: float) -> tuple[float, float]:
        """−log p of the replicates about their points' means, and its slope by the noise."""
        squares, freedom = (0, 0) if self.replicates is None else self.replicates.sum(axis=0) * [1, self.freedom]
        return (squares / noise + freedom * np.log(noise)) / 2, (freedom - squares / noise) / noise / 2

    @property
    def freedom(self) -> int:
        """The number of independent outputs: those of classes have a fixed sum."""
        return max(self.targets.shape[1] - 1, 1)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    def reweighed(self, factors: np.ndarray) -> Self:
        """With so many times the copies. Here the learned noise absorbs them, and nothing changes."""
        return self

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
    truths: np.ndarray  # the classes' shares
    weights: np.ndarray
    log_shares: np.ndarray  # of the classes, in every row

    @classmethod
    def of(cls, points: Points) -> tuple[Self, np.ndarray, float]:
        truths, weights, groups, *_ = points
        shares = (weights @ truths + 0.5) / (weights.sum() + 0.5 * truths.shape[1])
        curvature, logs = (1 - shares @ shares) / (len(shares) - 1), np.log(shares)
        targets, priors = (truths - shares) / max(curvature, 0.25), np.broadcast_to(logs, truths.shape)
        return cls(targets, 1 / (curvature * weights), groups, truths, weights, priors), logs, 1.0

    def reweighed(self, factors: np.ndarray) -> Self:
        return replace(self, variances=self.variances / factors, weights=self.weights * factors)

    def refine(self, inverse: Inverse, prior: np.ndarray | float = 0.0, steps: int = 3) -> np.ndarray:
        noise, weights, diagonal = self.variances[:, None], self.weights[:, None], inverse.diagonal[:, None]
        copies = np.maximum(weights, 1)
        posterior = np.maximum(noise - noise**2 * diagonal, 1e-12)
        cavity = posterior / np.maximum(1 - posterior / (noise * copies), 1e-9)
        stretch = _stretch(cavity, self.freedom)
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
