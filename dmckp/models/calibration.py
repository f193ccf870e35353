"""Probabilities from margins, by temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017).

p = softmax(t · margins). With no intercept, the likeliest class is always the predicted one. Two classes get
one t for each side of the boundary, which serves unequal classes in its place.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax


def fit_temperatures(margins: np.ndarray, labels: np.ndarray, row_weights: np.ndarray | None = None) -> np.ndarray:
    """One for each predicted class, from margins on rows that the SVMs did not train on."""
    classes = margins.shape[1]
    weights = np.ones(len(labels)) if row_weights is None else row_weights
    # Platt's smoothed targets keep t finite where the held-out rows are all right.
    doubt = 1 / (np.bincount(labels, minlength=classes)[labels] + 2)[:, None]
    targets = np.where(np.arange(classes) == labels[:, None], 1 - doubt, doubt / (classes - 1)) * weights[:, None]

    def best(rows: np.ndarray) -> float:
        def loss(log_t: float) -> float:
            return -float((targets[rows] * log_softmax(np.exp(log_t) * margins[rows], axis=1)).sum())

        return float(np.exp(minimize_scalar(loss, bounds=(-6, 12), method="bounded").x))

    sides = [margins.argmax(axis=1) == k for k in range(2)]
    if classes == 2 and min(side.sum() for side in sides) >= 10:
        return np.array([best(side) for side in sides])
    return np.full(classes, best(np.ones(len(labels), bool)))


def probabilities(margins: np.ndarray, temperatures: np.ndarray) -> np.ndarray:
    return softmax(temperatures[margins.argmax(axis=1), None] * margins, axis=1)
