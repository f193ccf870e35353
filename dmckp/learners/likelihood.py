"""The marginal likelihood of a Gaussian process, as ½ yᵀK⁻¹y + ½ log det K, and its minimum.

K = Σ_r θ_r K_r + θ_noise diag(noise) + θ_bias 11ᵀ, and θ lists them in that order.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from dmckp.learners.quadratic import non_negative_minimum
from dmckp.stack import KernelStack

MOST_STEPS = 100
LEAST_NOISE = 1e-6  # keeps K positive definite where the labels have no noise
_NATS = 1e-3  # it ends when a step promises less


class Subset(NamedTuple):
    """Rows that count as independent of all others."""

    stack: KernelStack
    y: np.ndarray
    noise: np.ndarray  # each row's share


class _Fit(NamedTuple):
    value: float
    factor: np.ndarray  # Cholesky's, of K
    alpha: np.ndarray  # K⁻¹y


def minimise(subsets: list[Subset], basis: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """The best θ = basis · x with x ≥ 0, from a first x; its value; and whether it converged.

    It takes Newton steps within the bounds, on the average information (Gilmour, Thompson and Cullis, 1995).
    Each costs an inverse, as one of L-BFGS does, but about ten suffice.
    """
    floor = LEAST_NOISE * ~basis[:-2].any(axis=0) * basis[-2]
    fits = [_fit(subset, basis @ x) for subset in subsets]
    value = sum(fit.value for fit in fits)
    for _ in range(MOST_STEPS * math.isfinite(value)):
        slopes = [_derivatives(subset, fit) for subset, fit in zip(subsets, fits, strict=True)]
        gradient, information = (np.sum(each, axis=0) for each in zip(*slopes, strict=True))
        gradient, information = gradient @ basis, basis.T @ information @ basis
        information += np.diag(1e-6 * information.diagonal())
        step = non_negative_minimum(information, gradient - information @ (x - floor)) + floor - x
        promise = -gradient @ step
        for length in 0.5 ** np.arange(30):
            if length * promise < _NATS:
                return basis @ x, value, True
            trial = np.maximum(x + length * step, floor)
            fits = [_fit(subset, basis @ trial) for subset in subsets]
            if (found := sum(fit.value for fit in fits)) < value - 0.1 * length * promise:
                x, value = trial, found
                break
        else:
            break
    return basis @ x, value, False


def _fit(subset: Subset, theta: np.ndarray) -> _Fit:
    stack, y, noise = subset
    matrix = stack.block(theta[:-2])
    matrix += theta[-1]
    matrix.flat[:: len(y) + 1] += theta[-2] * noise
    factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, lower=False, overwrite_a=True)
    if failed:
        return _Fit(math.inf, factor, y)
    alpha = scipy.linalg.cho_solve((factor, False), y, check_finite=False)
    return _Fit(y @ alpha / 2 + np.log(factor.diagonal()).sum(), factor, alpha)


def _derivatives(subset: Subset, fit: _Fit) -> tuple[np.ndarray, np.ndarray]:
    """The gradient ½ ⟨K⁻¹ − ααᵀ, K_r⟩, and the average information ½ (K_r α)ᵀK⁻¹(K_s α)."""
    (stack, _, noise), alpha = subset, fit.alpha
    pushed = [stack.product(weights, alpha[None])[0] for weights in np.eye(stack.count)]
    pushes = np.array([*pushed, noise * alpha, np.full(len(alpha), alpha.sum())])
    whitened = scipy.linalg.solve_triangular(fit.factor, pushes.T, trans="T", check_finite=False)
    half = scipy.linalg.lapack.dpotri(fit.factor, lower=False, overwrite_c=True)[0].T  # K⁻¹'s lower triangle
    half.flat[:: len(alpha) + 1] /= 2
    traces = np.append(stack.contract(half), [half.diagonal() @ noise, half.sum()])
    return traces - pushes @ alpha / 2, whitened.T @ whitened / 2
