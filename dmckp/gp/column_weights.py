"""Learning the term in which each column has its own weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dmckp.gp import inference
from dmckp.gp.leaves import leaves
from dmckp.gp.likelihoods import Likelihood
from dmckp.gp.process import Learned
from dmckp.gp.rows import Rows
from dmckp.gp.terms import ColumnTerm, Covariance, Groups
from dmckp.kernels.columns import ColumnKernel, ColumnWeighted
from dmckp.solver.marginal import LEAST_NOISE, Marginal

BLOCK_ROWS = 500
# The logarithms that are learned, after those of the relevances: the overall scale of θ and of λ, the weights of
# the four kernels and the constant, the noise, and the variance that a group's rows share.
_SCALES, _WEIGHTS, _NOISE, _GROUP, _COMMON = slice(-9, -7), slice(-7, -2), -2, -1, 9
_FIRST = np.array([1, 1, 0.3, 0.3, 0.3, 0.1, 0.1, 0.2, 0.1])
_SPREADS = np.array([2, 2, 2, 2, 2, 2, 2, 4.5, 4.5])  # of their normal priors
SHARED_SPREAD, OWN_SPREAD = 1.0, 0.5  # of a column's log relevance: in all four kernels alike, and in each apart
RATE = 0.25
TAILS = 3  # a column's prior is heavy-tailed like Student's t, so that a few can stand far above the rest


@dataclass
class ColumnWeights:
    """Finds the weights of the columns and kernels under which the process finds the target likeliest.

    It takes Adam's steps (Kingma and Ba, 2015) on their logarithms, each on the marginal likelihood of one block of
    rows. Random blocks show the broad trends. After a third of the steps, every other block is a leaf, where rows are
    as dense as the final model sees them.
    """

    family: ColumnWeighted  # resolved on the views' columns
    views: Sequence[int]

    def learn(self, rows: Rows, likelihood: Likelihood) -> Learned:
        objective, count = Objective(self.family, self.views, likelihood.has_noise), math.ceil(len(rows) / BLOCK_ROWS)
        # No landmark makes up for a bad cut between lone leaves, so there the weights get longer to settle.
        most_blocks, fewest_steps = (8, 40) if len(rows) <= inference.MOST_LINKED else (80, 80)
        order = np.argsort(likelihood.targets.argmax(axis=1), kind="stable")
        blocks = [order[k::count] for k in range(min(count, most_blocks))]
        if rows.groups is not None:  # they stay together, or what they share would not show
            blocks = np.array_split(np.argsort(rows.groups, kind="stable"), count)[:most_blocks]
        point, mean, square, visited = objective.first.copy(), 0.0, 0.0, []
        rates = RATE * np.append(np.ones(len(point) - _COMMON), np.full(_COMMON, 1.5))
        steps = int(np.clip(fewest_steps * count // 5, fewest_steps, 2 * fewest_steps))
        for step in range(steps):
            if step == steps // 3 and count > 1:
                near = leaves(objective.kernel(point), rows.matrix(self.views), BLOCK_ROWS)
                blocks = [block for broad, (_, own) in zip(blocks, near, strict=False) for block in (own, broad)]
            block = blocks[step % len(blocks)]
            _, gradient = objective.evidence(point, rows.take(block), part := likelihood.take(block))
            likelihood.put(block, part)
            gradient += objective.prior(point)[1] / min(count, most_blocks)
            mean, square = 0.7 * mean + 0.3 * gradient, 0.9 * square + 0.1 * gradient**2
            point = point - rates * mean / (1 - 0.7 ** (step + 1)) / (np.sqrt(square / (1 - 0.9 ** (step + 1))) + 0.1)
            visited.append(point)
        return Learned(objective.covariance(np.mean(visited[-steps // 3 :], axis=0), rows))


class Objective:
    """Negative log probabilities, and their gradients, at a point of all the logarithms."""

    def __init__(self, family: ColumnWeighted, views: Sequence[int], has_noise: bool) -> None:
        self.views, self.equal, self.is_category = views, np.array(family.relevances), np.array(family.is_category)
        self.has_noise, self.first = has_noise, np.append(np.zeros(self.equal.size), np.log(_FIRST))
        self.first[_WEIGHTS] += 0 if has_noise else math.log(3)  # log odds spread wider than standardised numbers
        # On categories alone the smooth kernel adds nothing, and without it the model is a sum of rules.
        self.is_used = np.array([1, not self.is_category.all(), 1, not self.is_category.all(), 1])

    def kernel(self, point: np.ndarray) -> ColumnKernel:
        values = np.exp(point)
        relevances = self.equal * values[:-_COMMON].reshape(4, -1) * np.append(values[_SCALES], [1, 1])[:, None]
        return ColumnKernel(relevances, self.is_category, values[_WEIGHTS] * self.is_used)

    def covariance(self, point: np.ndarray, rows: Rows) -> Covariance:
        noise, group = np.exp(point)[[_NOISE, _GROUP]].tolist()
        noise = noise + LEAST_NOISE if self.has_noise else 1.0
        return Covariance.of([ColumnTerm(self.views, self.kernel(point))], noise, group, rows)

    def evidence(self, point: np.ndarray, rows: Rows, likelihood: Likelihood) -> tuple[float, np.ndarray]:
        """The marginal likelihood's loss. Its slopes take one pass for all columns."""
        covariance, noise, targets = self.covariance(point, rows), likelihood.variances, likelihood.targets.copy()
        marginal = Marginal(covariance.lower(rows), covariance.noise * noise)
        slopes = marginal.slopes(alpha := likelihood.refine(marginal), likelihood.outputs)
        by_relevance, by_weight = self.kernel(point).slopes(rows.matrix(self.views), slopes)
        replicated, slope = likelihood.replicates_loss(covariance.noise)
        by_noise = self.has_noise * math.exp(point[_NOISE]) * (slopes.diagonal() @ noise + slope)
        by_group = math.exp(point[_GROUP]) * slopes[Groups.together(rows)].sum()
        gradient = np.concatenate([by_relevance.ravel(), by_relevance[:2].sum(axis=1), by_weight, [by_noise, by_group]])
        return marginal.loss(targets, alpha, likelihood.outputs) + replicated, gradient

    def prior(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        away, precision = point - self.first, np.linalg.inv(SHARED_SPREAD**2 + OWN_SPREAD**2 * np.eye(4))
        own = away[:-_COMMON].reshape(4, -1)
        sizes, common = (own * (precision @ own)).sum(axis=0), away[-_COMMON:] / _SPREADS
        gradient = np.append(precision @ own * (TAILS + 1) / (TAILS + sizes), common / _SPREADS)
        return float((TAILS + 1) * np.log1p(sizes / TAILS).sum() + common @ common) / 2, gradient
