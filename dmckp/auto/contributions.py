"""What each encoded column adds to a row's outputs.

Every kernel is a function g of a sum of the columns' distances δ_j. As those move in a straight line from their means
over the training rows to the row's own, column j accounts for (δ_j − δ̄_j) · Δg / Δ Σδ. These are integrated
gradients (Sundararajan, Taly and Yan, 2017), in closed form: they sum to the change exactly.
"""

from collections.abc import Callable

import numpy as np

from dmckp.auto.posterior import Leaf
from dmckp.auto.process import Process
from dmckp.kernels import Screened
from dmckp.kernels.columns import ColumnKernel

_TYPICAL_ROWS = 100


def contributions(process: Process, support: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, columns, outputs), and the base to which they add."""
    kernel, typical = process.covariance.kernel, support[:_TYPICAL_ROWS]
    found, bases = np.zeros((len(new), new.shape[1] // 2, len(process.biases))), []
    for leaf, batches in process.routed(new):
        inside = np.concatenate(batches)
        found[inside], base = _in_leaf(kernel, leaf, support[leaf.rows], typical, new[inside])
        bases.append((leaf, inside, base))
    first = process.leaves[0]
    common = _in_leaf(kernel, first, support[first.rows], typical, new[:0])[1]
    for leaf, inside, base in bases:  # a leaf's own base is owed to the columns that lead to it
        for cut in leaf.cuts:
            found[inside, cut.column] += (base - common) / len(leaf.cuts)
    return found, common + process.biases


def _in_leaf(
    kernel: ColumnKernel, leaf: Leaf, rows: np.ndarray, typical: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    alpha, weights, (rates, smooth, additive, linear) = leaf.coefficients, kernel.weights, kernel.relevances
    usual_d, usual_e = np.zeros((2, len(rows), len(rates)))
    for row in typical:
        d, e = kernel.distances(rows, row)
        usual_d += d / len(typical)
        usual_e += e / len(typical)
    centre, slopes = typical[:, 1::2].mean(axis=0), (weights[3] * linear * rows[:, 1::2]).T @ alpha
    at_base = weights[0] * _conjunctions(usual_d @ rates) + weights[1] * _matern(usual_e @ smooth) + weights[4]
    base = (at_base + weights[2] * (1 - usual_d) @ additive) @ alpha + centre @ slopes
    found = (new[:, 1::2] - centre)[:, :, None] * slopes
    for own, row in zip(found, new, strict=True):
        d, e = kernel.distances(rows, row)
        by_d = weights[0] * _secants(_conjunctions, usual_d @ rates, d @ rates)
        by_e = weights[1] * _secants(_matern, usual_e @ smooth, e @ smooth)
        d -= usual_d
        own += rates[:, None] * (d.T @ (by_d * alpha)) - weights[2] * additive[:, None] * (d.T @ alpha)
        own += smooth[:, None] * ((e - usual_e).T @ (by_e * alpha))
    return found, base


def screened_contributions(
    family: Screened, weights: np.ndarray, new: np.ndarray, support: np.ndarray, shares: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """(rows, columns, outputs). `shares` averages over the support. Sums of squares expand into matrix products."""
    mean, square, norms = shares @ support, np.einsum("i,ij,ij->j", shares, support, support), (support**2).sum(axis=1)
    usual = square.sum() - 2 * support @ mean + norms
    apart = (new**2).sum(axis=1)[:, None] - 2 * new @ support.T + norms
    variance, found = family.variance or 1.0, []
    secants = weights[1] * _secants(lambda d: np.exp(-d / 2 / variance), usual, apart)[:, 0]
    for own in alpha.T:
        slopes = (weights[0] / variance - 2 * secants) * own @ support
        found.append((new - mean) * slopes + (new**2 - square) * (secants @ own)[:, None])
    return np.stack(found, axis=2)


def _conjunctions(apart: np.ndarray) -> np.ndarray:
    return np.exp(-apart)


def _matern(squared: np.ndarray) -> np.ndarray:
    r = np.sqrt(3 * squared)
    return (1 + r) * np.exp(-r)


def _secants(function: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray) -> np.ndarray:
    end = np.where(np.abs(end - start) < 1e-9, start + 1e-9, end)
    return ((function(end) - function(start)) / (end - start))[:, None]


def degree_shares(kernel: ColumnKernel, support: np.ndarray) -> np.ndarray:
    """The share of the kernel's variance that lies in interactions of 1, 2, ... columns.

    In a product of one factor for each column, column j takes part with the chance 1 − its factor's mean, and the
    degree is the number that do. The smooth kernel is taken for such a product.
    """
    pairs = support[: 10 * _TYPICAL_ROWS]
    (d, e), (rates, smooth, additive, linear) = kernel.distances(pairs, np.roll(pairs, 1, axis=0)), kernel.relevances
    shares = np.zeros(min(len(rates), 50) + 1)
    for weight, factors in zip(kernel.weights, (_conjunctions(rates * d), _matern(smooth * e)), strict=False):
        chances = np.eye(1, len(shares))[0]
        for p in 1 - factors.mean(axis=0):
            chances = np.convolve(chances, [1 - p, p])
            chances[-2] += chances[-1]  # the last degree stands for all higher ones
            chances = chances[:-1]
        shares += weight * chances
    shares[1] += kernel.weights[2] * additive @ d.mean(axis=0) + kernel.weights[3] * linear @ pairs[:, 1::2].var(axis=0)
    return shares[1:] / (shares[1:].sum() or 1)
