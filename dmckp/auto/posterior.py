"""The process, given all rows.

Few rows are solved exactly. More are cut into leaves: the kernel is exact within each, and between them it passes
through some shared rows, the landmarks (Snelson and Ghahramani's PIC, 2007). A first round asks what each leaf says
about the landmarks. In a second, each is solved under what the others said.

Very many rows fill their leaves so densely that the landmarks add little, and each leaf is solved alone. Either way,
time is linear in the rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from dmckp.auto.inverse import Inverse, cholesky
from dmckp.auto.leaves import Cut, leaves
from dmckp.auto.likelihoods import Observations
from dmckp.auto.relevance import Covariance
from dmckp.errors import InputError
from dmckp.stack import Resources

MOST_EXACT = 3000  # rows
MOST_LINKED = 50_000  # rows, whose leaves are linked by landmarks
LANDMARKS = 600
LONE_LEAF_ROWS = 1000
_MOST_HELD_OUT = 100_000  # rows: enough to calibrate on
_WAVE = 1_000_000  # rows, that are copied into tasks at once
_SECONDS = 2.5e-11  # for a leaf, over its rows cubed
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
    held_out: np.ndarray  # each row's output, were it or its group left out; NaN where that was not worked out
    variances: np.ndarray  # of those outputs, as its leaf alone has them


class _Message(NamedTuple):
    """A Gaussian factor on the landmarks' whitened values."""

    precision: np.ndarray
    shift: np.ndarray


class _Solved(NamedTuple):
    coefficients: np.ndarray
    observed: Observations | None = None
    held_out: np.ndarray | None = None
    variances: np.ndarray | None = None
    message: _Message | None = None


@dataclass
class _Shared:
    covariance: Covariance
    landmarks: np.ndarray
    whitening: np.ndarray  # turns kernel values against the landmarks into features


def posterior(
    covariance: Covariance, rows: np.ndarray, observed: Observations, resources: Resources, leaf_size: int | None = None
) -> Posterior:
    """The rows come in random order. `observed` is left as it has settled."""
    size = _size_of_leaves(observed, resources, leaf_size)
    found = list(leaves(covariance.kernel, rows, size))
    marks = np.arange(min(LANDMARKS, size) if len(found) > 1 and len(rows) <= MOST_LINKED else 0)
    values, vectors = np.linalg.eigh(covariance.kernel.lower(rows[marks]))
    kept = values > 1e-10 * values.max(initial=0)
    shared = _Shared(covariance, rows[marks], vectors[:, kept] / np.sqrt(values[kept]))

    def on_leaves(solve: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
        seconds = sum(_SECONDS * (len(task[0]) + len(marks)) ** 3 for task in tasks) * observed.passes
        return resources.executor.map(solve, shared, tasks, seconds)

    held_out, variances, solved = np.full(observed.targets.shape, np.nan), np.full(len(rows), np.nan), []
    if len(marks):
        first = on_leaves(_solved, [(rows[own], observed.take(own), None) for _, own in found])
        total = [sum(each.message[k] for each in first) for k in range(2)]
        others = (_Message(total[0] - each.message.precision, total[1] - each.message.shift) for each in first)
        tasks = [(rows[own], each.observed, said) for (_, own), each, said in zip(found, first, others, strict=True)]
        final = on_leaves(_solved, tasks)
        results = [each._replace(variances=own.variances) for each, own in zip(final, first, strict=True)]
    else:
        results, step = [], -(-len(rows) // _MOST_HELD_OUT)
        for wave in np.array_split(np.arange(len(found)), -(-len(rows) // _WAVE)):
            results += on_leaves(_alone, [(rows[found[k][1]], observed.take(found[k][1]), not k % step) for k in wave])
    for (cuts, own), each in zip(found, results, strict=True):
        if each.observed is not None:
            held_out[own], variances[own] = each.held_out, each.variances
            observed.put(own, each.observed)
        solved.append(Leaf(cuts, np.append(own, marks), each.coefficients))
    return Posterior(solved, len(marks), held_out, variances)


def _size_of_leaves(observed: Observations, resources: Resources, asked: int | None) -> int:
    count, most = len(observed.targets), math.isqrt(resources.memory // (8 * _MATRICES))
    if asked and min(asked, count) > most:
        raise InputError(f"The memory limit holds leaves of {most:,} rows, not {asked:,}. Raise it, or ask for fewer.")
    usual = MOST_EXACT if count <= MOST_EXACT else observed.leaf_rows if count <= MOST_LINKED else LONE_LEAF_ROWS
    return asked or min(usual, most)


def _alone(shared: _Shared, rows: np.ndarray, observed: Observations, holds_out: bool) -> _Solved:
    """Without held-out outputs, numbers need no inverse."""
    if holds_out or observed.passes > 1:
        return _solved(shared, rows, observed, None)
    covariance = shared.covariance
    factor = cholesky(covariance.lower(rows, observed.groups), covariance.noise * observed.variances)
    return _Solved(scipy.linalg.lapack.dpotrs(factor, observed.targets)[0])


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
    # The targets that belong to that inverse.
    targets = observed.targets - alpha * (covariance.noise * observed.variances - noise)[:, None]
    errors, variances = inverse.held_out(alpha, observed.groups)
    pull, message = features.T @ alpha, None
    if not others and len(identity):
        seen = features.T @ inverse.times(features)
        message = _Message(*np.split(np.linalg.solve(identity - seen, np.hstack([seen, pull])), [len(seen)], axis=1))
    coefficients = np.vstack([alpha, shared.whitening @ (mean - known @ pull)])
    return _Solved(coefficients, observed, targets - errors, variances - noise, message)
