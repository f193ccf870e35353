"""The learner of each column's weights."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dmckp.auto.inverse import Inverse
from dmckp.auto.leaves import leaves
from dmckp.auto.likelihoods import Observations
from dmckp.kernels.columns import ColumnKernel, ColumnWeighted
from dmckp.learners.likelihood import LEAST_NOISE

# The logarithms that are learned, after those of the relevances: the overall scale of θ and of λ, the weights of
# the four kernels and the constant, the noise, and the variance that a group's rows share.
_SCALES, _WEIGHTS, _NOISE, _GROUP, _COMMON = slice(-9, -7), slice(-7, -2), -2, -1, 9
_FIRST = np.array([1, 1, 0.3, 0.3, 0.3, 0.1, 0.1, 0.2, 0.1])
_SPREADS = np.array([2, 2, 2, 2, 2, 2, 2, 4.5, 4.5])  # of their normal priors
SHARED_SPREAD, OWN_SPREAD = 1.0, 0.5  # of a column's log relevance: in all four kernels alike, and in each apart
RATE = 0.25
TAILS = 3  # a column's prior is heavy-tailed like Student's t, so that a few can stand far above the rest


class Covariance(NamedTuple):
    kernel: ColumnKernel
    noise: float
    group: float  # shared by the rows of a group. New rows are of new groups.

    def lower(self, rows: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        lower = self.kernel.lower(rows)
        return lower if groups is None else lower + self.group * np.tril(groups[:, None] == groups)


@dataclass
class Relevance:
    """Finds the weights of the columns and kernels under which a Gaussian process finds the target likeliest.

    It takes Adam's steps (Kingma and Ba, 2015) on their logarithms, each on the marginal likelihood of one block of
    rows. Random blocks show the broad trends. After a third of the steps, every other block is a leaf, where rows are
    as dense as the final model sees them.
    """

    block_rows: int = 500
    blocks: int = 8  # of each sort, at most
    steps: int = 40  # up to twice as many, where there are many blocks

    def learn(self, family: ColumnWeighted, rows: np.ndarray, observed: Observations) -> Covariance:
        """The rows come in random order."""
        objective, count = Objective(family, observed.has_noise), math.ceil(len(rows) / self.block_rows)
        order = np.argsort(observed.targets.argmax(axis=1), kind="stable")
        blocks = [order[k::count] for k in range(min(count, self.blocks))]
        if observed.groups is not None:  # they stay together, or what they share would not show
            blocks = np.array_split(np.argsort(observed.groups, kind="stable"), count)[: self.blocks]
        point, mean, square, visited = objective.first.copy(), 0.0, 0.0, []
        rates = RATE * np.append(np.ones(len(point) - _COMMON), np.full(_COMMON, 1.5))
        steps = int(np.clip(self.steps * count // 5, self.steps, 2 * self.steps))
        for step in range(steps):
            if step == steps // 3 and count > 1:
                near = leaves(objective.covariance(point).kernel, rows, self.block_rows)
                blocks = [block for broad, (_, own) in zip(blocks, near, strict=False) for block in (own, broad)]
            block = blocks[step % len(blocks)]
            _, gradient = objective.evidence(point, rows[block], part := observed.take(block))
            observed.put(block, part)
            gradient += objective.prior(point)[1] / min(count, self.blocks)
            mean, square = 0.7 * mean + 0.3 * gradient, 0.9 * square + 0.1 * gradient**2
            point = point - rates * mean / (1 - 0.7 ** (step + 1)) / (np.sqrt(square / (1 - 0.9 ** (step + 1))) + 0.1)
            visited.append(point)
        return objective.covariance(np.mean(visited[-steps // 3 :], axis=0))


class Objective:
    """Negative log probabilities, and their gradients, at a point of all the logarithms."""

    def __init__(self, family: ColumnWeighted, has_noise: bool) -> None:
        self.equal, self.is_category = np.array(family.relevances), np.array(family.is_category)
        self.has_noise, self.first = has_noise, np.append(np.zeros(self.equal.size), np.log(_FIRST))
        self.first[_WEIGHTS] += 0 if has_noise else math.log(3)  # log odds spread wider than standardised numbers
        # On categories alone the smooth kernel adds nothing, and without it the model is a sum of rules.
        self.is_used = np.array([1, not self.is_category.all(), 1, not self.is_category.all(), 1])

    def covariance(self, point: np.ndarray) -> Covariance:
        values = np.exp(point)
        relevances = self.equal * values[:-_COMMON].reshape(4, -1) * np.append(values[_SCALES], [1, 1])[:, None]
        kernel = ColumnKernel(relevances, self.is_category, values[_WEIGHTS] * self.is_used)
        return Covariance(kernel, float(values[_NOISE] + LEAST_NOISE) if self.has_noise else 1.0, float(values[_GROUP]))

    def evidence(self, point: np.ndarray, rows: np.ndarray, observed: Observations) -> tuple[float, np.ndarray]:
        """½ zᵀK⁻¹z + ½ log det K for each output. Its slopes ½ ⟨K⁻¹ − ααᵀ, ∂K⟩ take one pass for all columns."""
        covariance, noise, targets = self.covariance(point), observed.variances, observed.targets.copy()
        inverse = Inverse(covariance.lower(rows, observed.groups), covariance.noise * noise)
        alpha = observed.refine(inverse)
        matrix = inverse.lower * observed.freedom - alpha @ alpha.T  # the lower triangle stands for both
        matrix.flat[:: len(rows) + 1] /= 2
        by_relevance, by_weight = covariance.kernel.slopes(rows, matrix)
        within, slope = observed.within(covariance.noise)
        by_noise = self.has_noise * math.exp(point[_NOISE]) * (matrix.diagonal() @ noise + slope)
        groups = observed.groups
        by_group = 0.0 if groups is None else covariance.group * matrix[np.tril(groups[:, None] == groups)].sum()
        gradient = np.concatenate([by_relevance.ravel(), by_relevance[:2].sum(axis=1), by_weight, [by_noise, by_group]])
        return (np.vdot(targets, alpha) + observed.freedom * inverse.log_det) / 2 + within, gradient

    def prior(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        away, precision = point - self.first, np.linalg.inv(SHARED_SPREAD**2 + OWN_SPREAD**2 * np.eye(4))
        own = away[:-_COMMON].reshape(4, -1)
        sizes, common = (own * (precision @ own)).sum(axis=0), away[-_COMMON:] / _SPREADS
        gradient = np.append(precision @ own * (TAILS + 1) / (TAILS + sizes), common / _SPREADS)
        return float((TAILS + 1) * np.log1p(sizes / TAILS).sum() + common @ common) / 2, gradient
