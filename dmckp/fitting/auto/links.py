"""For each task, the link between a process's outputs and the target, and how it is calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from dmckp.fitting.auto.repeats import Repeats
from dmckp.fitting.unseen_values import NewRows
from dmckp.gp import inference
from dmckp.gp.likelihoods.softmax import SPREAD
from dmckp.gp.process import GaussianProcess, HeldOut
from dmckp.tasks.calibration import Calibration, calibrate
from dmckp.tasks.class_metrics import LEAST_CHANCE

_QUANTILES = 1001
_PLENTY = 100  # observations at a typical point, from which the softmax's own log odds need no calibration
_MOST_ODDS = 9  # of the commonest class against all others, on a large table


class Calibrated(NamedTuple):
    process: GaussianProcess
    errors: np.ndarray  # of numbers: quantiles of the held-out errors' sizes, over the process's deviations
    unexplained: float  # the held-out loss, over a constant's
    means_of: Callable[[np.ndarray], np.ndarray]  # the outputs that the process had before


@dataclass
class Link:
    """The identity: an output is the mean of a number."""

    width: int  # the task's

    def truths(self, labels: np.ndarray) -> np.ndarray:
        """What the means estimate."""
        return labels.reshape(-1, 1)

    def means_of(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def outputs_of(self, means: np.ndarray) -> np.ndarray:
        return means

    def thinned(self, repeats: Repeats) -> tuple[Repeats, np.ndarray | float]:
        """Without the points that a large table can spare; and the shift of the outputs that makes up for them."""
        return repeats, 0.0

    def with_unseen(self, new: NewRows, outputs: np.ndarray) -> np.ndarray:
        """The outputs, once blanks and far values are allowed for."""
        return outputs

    def calibrated(self, process: GaussianProcess, repeats: Repeats, held_out: HeldOut) -> Calibrated:
        """By the rank (n + 1) · level, a new row's error falls below the quantile with just that chance."""
        checked = repeats.checked(held_out)
        y, weights = checked.labels.ravel(), checked.weights
        errors = np.abs(checked.outputs[:, 0] - y)
        unexplained = weights @ errors**2 / (weights @ (y - np.average(y, weights=weights)) ** 2 or np.inf)
        order = np.argsort(sizes := errors / np.sqrt(checked.variances))
        last = np.cumsum(counts := checked.observations[order])
        ranks = np.column_stack([last - counts + 1, last]).ravel()
        quantiles = np.interp(np.linspace(0, last[-1] + 1, _QUANTILES), ranks, np.repeat(sizes[order], 2))
        return Calibrated(process, quantiles, unexplained, self.means_of)


class Logit(Link):
    """Outputs are log odds: one for two classes, and else one for each."""

    def truths(self, labels: np.ndarray) -> np.ndarray:
        return np.eye(self.width)[labels]

    def means_of(self, outputs: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs, axis=1)

    def outputs_of(self, means: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(means, 1e-300)) @ self._to_outputs

    def thinned(self, repeats: Repeats) -> tuple[Repeats, np.ndarray | float]:
        """A lone leaf with only a handful of the rarer classes would learn little of them.

        Keeping a share s of the commonest class adds log s to its log odds, and changes nothing else (King and Zeng,
        2001). Points that have other classes too, or many observations, all stay, with that share of its weight.
        """
        is_common = repeats.labels == np.bincount(repeats.labels).argmax()
        others = np.count_nonzero(~is_common)
        share = min(max(inference.MOST_LINKED - others, _MOST_ODDS * others) / np.count_nonzero(is_common), 1)
        stays = (np.bincount(repeats.point_of)[repeats.point_of] > 1) | (share * repeats.weights >= 1)
        is_drawn = is_common & ~stays
        is_kept = np.cumsum(is_drawn) <= round(share * is_drawn.sum())
        factors = np.where(is_drawn, is_kept, np.where(is_common, share, 1))
        every, own = (np.bincount(repeats.labels, repeats.weights * f, self.width) for f in (1, factors))
        raised = np.log(np.divide(every, own, out=np.ones(len(own)), where=own > 0))
        return repeats.scaled(factors), raised @ self._to_outputs

    def with_unseen(self, new: NewRows, outputs: np.ndarray) -> np.ndarray:
        variances, (rows, possible) = new.far_variances(outputs, with_trend=False), new.blanks()
        if len(rows):
            chances = self.means_of(possible.reshape(-1, possible.shape[2])).reshape(*possible.shape[:2], -1)
            outputs[rows] = self.outputs_of(chances.mean(axis=1))
        return outputs / np.sqrt(1 + SPREAD * variances.mean(axis=1, keepdims=True))

    def calibrated(self, process: GaussianProcess, repeats: Repeats, held_out: HeldOut) -> Calibrated:
        labels, outputs, _, weights, observations = repeats.checked(held_out)
        calibration = Calibration(np.ones(self.width), np.zeros(self.width))
        if held_out.sites.has_noise or np.median(repeats.points.weights) < _PLENTY:
            calibration = calibrate(outputs, labels, weights, observations)
        chances = np.maximum(calibration.probabilities(outputs)[np.arange(len(labels)), labels], LEAST_CHANCE)
        constant = np.bincount(labels, weights)[labels] / weights.sum()
        unexplained = -weights @ np.log(chances) / max(-weights @ np.log(constant), LEAST_CHANCE)
        matrix = calibration.temperatures[0] * self._to_outputs
        process = process.mapped(matrix, calibration.offsets @ matrix)
        return Calibrated(process, np.zeros(0), unexplained, calibration.probabilities)

    @property
    def _to_outputs(self) -> np.ndarray:
        """The matrix that turns a score for each class into outputs: of two classes, their difference."""
        return np.eye(self.width) if self.width > 2 else np.array([[-1.0], [1.0]])


LINKS: dict[str, type[Link]] = {"classification": Logit, "regression": Link}
