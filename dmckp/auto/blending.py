"""The learner of each view's weights.

Weighing a view's columns by the target makes even noise fit the rows that were used. So the rows are cut into folds,
the columns are weighed without one, and the views' weights are those that predict the fold best from the other rows.
Where no column is weighed, that is the plain marginal likelihood.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from dmckp.auto.blend import Blend, Part, Views, centre
from dmckp.auto.inverse import Inverse
from dmckp.auto.likelihoods import HeldOut, Observations, Points
from dmckp.auto.screening import relevances
from dmckp.kernels import Family, Screened
from dmckp.learners.likelihood import LEAST_NOISE
from dmckp.stack import Resources

FOLDS = 5
BLOCK_ROWS, LONE_BLOCK_ROWS = 500, 1500  # that the weights are learned on: for each fold, or without folds
PENALTY = 4.0  # nats for each unit of a kernel's variance, so that noise is called noise
_EVALUATIONS = 25


class _Block(NamedTuple):
    rows: np.ndarray
    held_out: np.ndarray  # positions among them
    trains: np.ndarray  # for all rows, whether columns may be weighed on them


class _Planes(NamedTuple):
    part: Part  # with the weights that bring each kernel to a variance of 1
    values: np.ndarray  # (kernels, entries of the block): centred, and so scaled


class Blender:
    """Fits any choice of the views to one set of rows, which come in random order."""

    def __init__(self, families: Sequence[Family], views: Views, points: Points) -> None:
        truths, self.weights, groups, *_ = points
        self.families, self.views = families, views
        self.observed, self.shift, self.scale = Observations.of(points)
        self._kept: dict[tuple[int, int, bool], _Planes] = {}
        count = len(truths)
        order = np.arange(count) if groups is None else np.argsort(groups, kind="stable")  # groups stay together
        self.is_folded = any(isinstance(family, Screened) for family in families)
        first = np.sort(order[: BLOCK_ROWS if self.is_folded else LONE_BLOCK_ROWS])
        self.blocks = [_Block(first, np.arange(len(first)), np.ones(count, bool))]  # the final model's, then the folds'
        ranks = np.argsort(np.argsort(truths.argmax(axis=1), kind="stable"))
        folds = (ranks if groups is None else np.unique(groups, return_inverse=True)[1]) % FOLDS
        for k in np.unique(folds) if self.is_folded else ():
            rows = np.sort(np.roll(order, -k * count // FOLDS)[:BLOCK_ROWS])
            if (folds[rows] == k).any():
                self.blocks.append(_Block(rows, np.flatnonzero(folds[rows] == k), folds != k))

    def fit(self, chosen: Sequence[int], resources: Resources) -> tuple[Blend, HeldOut]:
        """Parts number the views as chosen."""
        final, numbers = self._planes(chosen, 0), range(self.is_folded, len(self.blocks))
        problems = [(self.blocks[k], [each.values for each in self._planes(chosen, k)]) for k in numbers]
        *weights, noise, group = found = self._likeliest(problems, sum(len(each.values) for each in final))
        own = np.split(np.array(weights), np.cumsum([len(each.values) for each in final])[:-1])
        parts = [
            each.part._replace(view=chosen.index(each.part.view), weights=each.part.weights * w)
            for each, w in zip(final, own, strict=True)
        ]
        shares = np.concatenate([w * _likeness(each.values) for each, w in zip(final, own, strict=True)]) + 1e-300
        groups, targets = self.observed.groups, self.observed.targets
        blend = Blend(
            parts, shares / shares.sum(), noise, group * (groups is not None), targets, self.shift, self.weights, groups
        )
        inverse, parts = blend.covariance([self.views[k] for k in chosen], resources)
        alpha = inverse.times(targets)
        if self.is_folded:
            errors, variances = np.full(targets.shape, np.nan), np.full(len(targets), np.nan)
            for block, planes in problems:
                rows = block.rows[block.held_out]
                errors[rows], variances[rows] = self._predicted(found, block, planes)[2:]
        else:
            errors, variances = inverse.held_out(alpha, groups)
        blend = replace(blend, parts=parts, coefficients=alpha, biases=alpha.sum(axis=0))
        outputs, own = (self.scale * each + self.shift for each in (targets - errors, targets))
        held_out = HeldOut(outputs, variances - noise / self.weights, noise, own, noise / self.weights)
        return blend.mapped(self.scale * np.eye(len(self.shift)), self.shift), held_out

    def _likeliest(self, problems: list[tuple[_Block, list[np.ndarray]]], count: int) -> np.ndarray:
        """The kernels' weights, the noise and the groups' variance, under gamma priors, by L-BFGS on logarithms."""
        rates, shapes = (
            np.append(np.full(count, PENALTY), [0.5, 0.5]),
            np.append(np.full(count, 0.5 / count), [0.1, 0.1]),
        )

        def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
            values = np.exp(logs)
            loss, slopes = zip(*(self._predicted(values, *each)[:2] for each in problems), strict=True)
            return sum(loss) + rates @ values - shapes @ logs, (sum(slopes) + rates) * values - shapes

        first = np.log(np.append(np.full(count, 0.7 / count), [0.3, 0.2]))
        bounds = [(-16.0, 6.0)] * count + [(np.log(LEAST_NOISE), 6.0)] * 2
        options = {"maxfun": _EVALUATIONS, "ftol": 1e-4}
        return np.exp(
            scipy.optimize.minimize(objective, first, method="L-BFGS-B", jac=True, bounds=bounds, options=options).x
        )

    def _predicted(
        self, values: np.ndarray, block: _Block, planes: list[np.ndarray]
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """−log p(held-out targets | the others), its slopes, and the held-out rows' errors and their variances.

        With P = K⁻¹ and α = Py, those errors are S α_h and have the covariance S = (P_hh)⁻¹. The loss is the
        evidence of all rows less that of the others, whose inverse is P − P_·h S P_h·.
        """
        observed, h, size = self.observed.take(block.rows), block.held_out, len(block.rows)
        own = np.split(values[:-2], np.cumsum(list(map(len, planes)))[:-1])
        together = (
            np.zeros((size, size), bool) if observed.groups is None else observed.groups[:, None] == observed.groups
        )
        kernel = np.reshape(sum(map(np.dot, own, planes)), (size, size)) + 1 + values[-1] * together
        inverse = Inverse(kernel, values[-2] * observed.variances)
        precision, alpha = inverse.whole, inverse.times(observed.targets)
        errors, variances, log_det = observed.targets, kernel.diagonal(), inverse.log_det
        matrix = -alpha @ alpha.T
        if len(h) < size:
            within = Inverse(precision[np.ix_(h, h)], np.zeros(len(h)))
            errors, variances, log_det = within.times(alpha[h]), within.diagonal, -within.log_det
            others = alpha - precision[:, h] @ errors
            precision = precision[:, h] @ within.times(precision[h])
            matrix += others @ others.T
        matrix += observed.freedom * precision
        replicated, slope = observed.take(h).within(values[-2])
        slopes = [
            *(each @ matrix.ravel() for each in planes),
            [matrix.diagonal() @ observed.variances + 2 * slope, matrix[together].sum()],
        ]
        return (
            (np.vdot(alpha[h], errors) + observed.freedom * log_det) / 2 + replicated,
            np.concatenate(slopes) / 2,
            errors,
            variances,
        )

    def _planes(self, chosen: Sequence[int], number: int) -> list[_Planes]:
        """Of each view: with its columns alike, and if it is screened, with them weighed."""
        block, found = self.blocks[number], []
        for view in chosen:
            for is_weighed in (False, True)[: 1 + isinstance(self.families[view], Screened)]:
                is_shared = not is_weighed and len(block.rows) == len(self.weights)
                if (key := (view, 0 if is_shared else number, is_weighed)) not in self._kept:
                    self._kept[key] = self._scaled(view, block, is_weighed)
                found.append(self._kept[key])
        return found

    def _scaled(self, view: int, block: _Block, is_weighed: bool) -> _Planes:
        features = self.views[view]
        found = relevances(features, self.observed.targets, self.weights * block.trains) if is_weighed else None
        part = Part(view, self.families[view], found, np.empty(0))
        own = features if len(block.rows) == len(features) else features.take(block.rows)
        planes = part.stack(own).planes()
        heights = planes.diagonal(axis1=1, axis2=2).mean(axis=1)
        for plane in planes:
            centre(plane, own)
        variances = planes.diagonal(axis1=1, axis2=2).mean(axis=1)
        scales = (variances > 1e-10 * heights) / np.maximum(variances, 1e-300)  # a constant kernel tells nothing
        return _Planes(part._replace(weights=scales), planes.reshape(len(planes), -1) * scales[:, None])


def _likeness(planes: np.ndarray) -> np.ndarray:
    """Each kernel's size off its diagonal. What lies on it acts as noise does, and reaches no new row."""
    diagonals = planes[:, :: round(planes.shape[1] ** 0.5) + 1]
    return np.sqrt(np.maximum((planes**2).sum(axis=1) - (diagonals**2).sum(axis=1), 0))
