"""The process, given all rows.

Few rows are solved exactly. More are cut into leaves: the kernel is exact within each, and between them it passes
through some shared rows, the landmarks (Snelson and Ghahramani's PIC, 2007). A first round asks what each leaf says
about the landmarks. In a second, each is solved under what the others said. Time is linear in the rows.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dmckp.auto.inverse import Inverse
from dmckp.auto.leaves import Cut, leaves
from dmckp.auto.likelihoods import Observations
from dmckp.auto.relevance import Covariance
from dmckp.stack import Resources

MOST_EXACT = 3000  # rows
LANDMARKS = 600
_MEAN_STEPS = 12  # for each inverse
_MATRICES = 4  # of a leaf's size, that are held at once


class Leaf(NamedTuple):
    """Where its cuts hold, the process is Σ_i coefficients_i k(rows_i, ·)."""

    cuts: list[Cut]
    rows: np.ndarray  # its own, and then the landmarks
    coefficients: np.ndarray  # (rows, outputs)


class Posterior(NamedTuple):
    leaves: list[Leaf]
    landmarks: int
    held_out: np.ndarray  # each row's output, were it or its group left out; NaN if it is in no leaf
    variances: np.ndarray  # of those outputs' errors, as its leaf alone has them


class _Message(NamedTuple):
    """A Gaussian factor on the landmarks' whitened values."""

    precision: np.ndarray
    shift: np.ndarray


class _Solved(NamedTuple):
    observed: Observations
    coefficients: np.ndarray
    held_out: np.ndarray
    variances: np.ndarray
    message: _Message | None


@dataclass
class _Shared:
    covariance: Covariance
    landmarks: np.ndarray
    whitening: np.ndarray  # turns kernel values against the landmarks into features


def posterior(covariance: Covariance, rows: np.ndarray, observed: Observations, resources: Resources) -> Posterior:
    """The rows come in random order."""
    size = MOST_EXACT if len(rows) <= MOST_EXACT else observed.leaf_rows
    size = min(size, math.isqrt(resources.memory // (8 * _MATRICES)))
    found = leaves(covariance.kernel, rows, size)
    marks = np.arange(min(LANDMARKS, size, len(rows)) if len(found) > 1 else 0)
    values, vectors = np.linalg.eigh(covariance.kernel.lower(rows[marks]))
    kept = values > 1e-10 * values.max(initial=0)
    shared = _Shared(covariance, rows[marks], vectors[:, kept] / np.sqrt(values[kept]))
    first = final = resources.executor.map(_solved, shared, [(rows[own], observed.take(own), None) for _, own in found])
    if len(found) > 1:
        total = [sum(each.message[k] for each in first) for k in range(2)]
        others = (_Message(total[0] - each.message.precision, total[1] - each.message.shift) for each in first)
        tasks = [(rows[own], each.observed, said) for (_, own), each, said in zip(found, first, others, strict=True)]
        final = resources.executor.map(_solved, shared, tasks)
    held_out, variances, solved = np.full(observed.targets.shape, np.nan), np.full(len(rows), np.nan), []
    for (cuts, own), alone, each in zip(found, first, final, strict=True):
        held_out[own], variances[own] = each.held_out, alone.variances
        solved.append(Leaf(cuts, np.append(own, marks), each.coefficients))
    return Posterior(solved, len(marks), held_out, variances)


def _solved(shared: _Shared, rows: np.ndarray, observed: Observations, others: _Message | None) -> _Solved:
    covariance, observed = shared.covariance, replace(observed, targets=observed.targets.copy())
    features = covariance.kernel.between(rows, shared.landmarks) @ shared.whitening
    lower, identity = covariance.lower(rows, observed.groups), np.eye(features.shape[1])
    mean, known = np.zeros((len(identity), observed.targets.shape[1])), 0 * identity
    if others:
        left = np.linalg.inv(identity + others.precision)
        mean, known = left @ others.shift, identity - left
        lower -= (features @ known) @ features.T
    prior = features @ mean
    for _ in range(observed.passes):
        inverse = Inverse(lower, noise := covariance.noise * observed.variances)
        alpha = observed.refine(inverse, prior, _MEAN_STEPS)
    targets = (
        observed.targets - alpha * (covariance.noise * observed.variances - noise)[:, None]
    )  # those of that inverse
    errors, variances = inverse.held_out(alpha, observed.groups)
    pull, message = features.T @ alpha, None
    if not others and len(identity):
        seen = features.T @ inverse.times(features)
        message = _Message(*np.split(np.linalg.solve(identity - seen, np.hstack([seen, pull])), [len(seen)], axis=1))
    coefficients = np.vstack([alpha, shared.whitening @ (mean - known @ pull)])
    return _Solved(
        observed, coefficients, targets - errors, variances - noise + covariance.noise * observed.has_noise, message
    )
