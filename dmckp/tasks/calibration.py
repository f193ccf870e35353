"""Probabilities from margins: p = softmax(t · (margins + offsets)).

For two classes that is Platt's sigmoid (1999), and for more, temperature scaling (Guo, Pleiss, Sun and Weinberger,
2017) with an intercept for each class. The offsets move the model's decisions too, so that the likeliest class is
always the predicted one.
"""

from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.special on first use

_LEAST_TEMPERATURE = 1e-3  # for margins of unit spread. A negative one would turn the model's order round.
_MOST_STEPS = 50


class Calibration(NamedTuple):
    temperatures: np.ndarray  # one for each predicted class; they differ only in model files of version 1
    offsets: np.ndarray

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        shifted = margins + self.offsets
        return scipy.special.softmax(self.temperatures[shifted.argmax(axis=1), None] * shifted, axis=1)


def calibrate(
    margins: np.ndarray, labels: np.ndarray, row_weights: np.ndarray | None = None, counts: np.ndarray | None = None
) -> Calibration:
    """From the (rows, classes) margins of rows that the model did not train on. Each stands for `counts` of them."""
    (temperature,), (intercepts,) = _fit(margins[None], labels, row_weights, counts)
    return Calibration(np.full(len(intercepts), temperature), intercepts / temperature)


def log_losses(margins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean log loss of each candidate's (..., rows, classes) margins, once calibrated on these same rows."""
    flat = margins.reshape(-1, *margins.shape[-2:])
    logs = _log_probabilities(flat, *_fit(flat, labels, None))
    return -logs[:, np.arange(len(labels)), labels].mean(axis=1).reshape(margins.shape[:-2])


def _log_probabilities(margins: np.ndarray, temperatures: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    return scipy.special.log_softmax(temperatures[:, None, None] * margins + intercepts[:, None], axis=2)


def _fit(
    margins: np.ndarray, labels: np.ndarray, row_weights: np.ndarray | None, counts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest temperature and intercepts for each of the (candidates, rows, classes), by damped Newton steps."""
    count, _, classes = margins.shape
    weights = np.ones(len(labels)) if row_weights is None else row_weights / row_weights.mean()
    # Platt's smoothed targets keep the fit finite where the held-out rows are all right.
    smoothing = 1 / (np.bincount(labels, counts, classes)[labels] + 2)[:, None]
    targets = (
        np.where(np.arange(classes) == labels[:, None], 1 - smoothing, smoothing / (classes - 1)) * weights[:, None]
    )
    centres = margins.mean(axis=1)
    spreads = margins.std(axis=1).mean(axis=1)
    spreads[spreads < 1e-12] = 1.0
    x = (margins - centres[:, None]) / spreads[:, None, None]

    def loss(point: np.ndarray) -> np.ndarray:
        return -(targets * _log_probabilities(x, point[:, 0], point[:, 1:])).sum(axis=(1, 2))

    point = np.tile(np.append(1.0, np.log(targets.sum(axis=0) + 1e-12)), (count, 1))
    # Where a heavy row's margin lies far out, that start is so flat that Newton's steps would be lost.
    point[loss(point) > 2 * loss(point * np.append(0, np.ones(classes))), 0] = _LEAST_TEMPERATURE
    value = loss(point)
    for _ in range(_MOST_STEPS):
        step = _newton_step(point, x, targets)
        for _ in range(20):
            worse = (found := loss(point + step)) > value + 1e-9
            if not worse.any():
                break
            step[worse] /= 2
        point, gain, value = point + step, value - found, found
        if gain.max() < 1e-6:
            break
    temperatures = point[:, 0] / spreads
    return temperatures, point[:, 1:] - temperatures[:, None] * centres


def _newton_step(point: np.ndarray, x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For (temperature, intercepts). A temperature that would fall below the least one goes just there."""
    p = np.exp(_log_probabilities(x, point[:, 0], point[:, 1:]))
    expected = targets.sum(axis=1, keepdims=True) * p
    x = x - (p * x).sum(axis=2, keepdims=True)
    classes, errors = p.shape[2], expected - targets
    curvature = (expected.sum(axis=1)[:, None] + 1e-9) * np.eye(classes) - expected.transpose(0, 2, 1) @ p
    coupling = (expected * x).sum(axis=1)
    # The intercepts' step, were the temperature to stay; and its change for each unit that the temperature moves.
    alone, per_unit = np.moveaxis(np.linalg.solve(curvature, -np.stack([errors.sum(axis=1), coupling], axis=2)), 2, 0)
    slope = (errors * x).sum(axis=(1, 2)) + (coupling * alone).sum(axis=1)
    bend = (expected * x**2).sum(axis=(1, 2)) + (coupling * per_unit).sum(axis=1)
    change = np.maximum(-slope / np.maximum(bend, 1e-9), _LEAST_TEMPERATURE - point[:, 0])
    return np.column_stack([change, alone + change[:, None] * per_unit])
