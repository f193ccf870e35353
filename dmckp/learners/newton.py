"""The likeliest weights of fixed kernels under a Gaussian process.

K = Σ_r θ_r K_r + θ_noise diag(noise) + θ_bias 11ᵀ, and θ lists them in that order.
"""

import math
from typing import NamedTuple

import numpy as np

from dmckp.learners.quadratic import non_negative_minimum
from dmckp.solver.marginal import LEAST_NOISE, Marginal
from dmckp.stack import KernelStack

MOST_STEPS = 100
_NATS = 1e-3  # it ends when a step promises less


class Subset(NamedTuple):
    """Rows that count as independent of all others."""

    stack: KernelStack
    y: np.ndarray
    noise: np.ndarray  # each row's share


class _Fit(NamedTuple):
    value: float
    marginal: Marginal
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
    marginal = Marginal(stack.block(theta[:-2]) + theta[-1], theta[-2] * noise)
    alpha = marginal.solve(y[:, None])
    return _Fit(math.inf if marginal.jitter else marginal.loss(y, alpha), marginal, alpha)


def _derivatives(subset: Subset, fit: _Fit) -> tuple[np.ndarray, np.ndarray]:
    """The gradient, and the average information ½ (K_r α)ᵀK⁻¹(K_s α)."""
    (stack, _, noise), (alpha,) = subset, fit.alpha.T
    pushed = [stack.product(weights, alpha[None])[0] for weights in np.eye(stack.count)]
    pushes = np.array([*pushed, noise * alpha, np.full(len(alpha), alpha.sum())])
    information, slopes = pushes @ fit.marginal.solve(pushes.T) / 2, fit.marginal.slopes(fit.alpha)
    return np.append(stack.contract(slopes), [slopes.diagonal() @ noise, slopes.sum()]), information
