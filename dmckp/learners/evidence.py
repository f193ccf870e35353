"""Kernel weights by the marginal likelihood of a Gaussian process."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from dmckp.learners.learner import Learned, Learner, Memo, in_proportion, stratified
from dmckp.learners.quadratic import non_negative_minimum
from dmckp.settings import check_number
from dmckp.stack import KernelStack

MOST_STEPS = 100
LEAST_NOISE = 1e-6  # keeps K positive definite where the labels have no noise
_NATS = 1e-3  # it ends when a step promises less


@dataclass
class Evidence(Learner):
    """Weigh the kernels so that a Gaussian process finds the ±1 labels likeliest. There is no λ to tune.

    It minimises ½ yᵀK⁻¹y + ½ log det K over K = Σ_r θ_r K_r + θ_noise I + θ_bias 11ᵀ, with all θ ≥ 0
    (Rasmussen and Williams, 2006, section 5.4). The noise is the identity's weight, if the family has one.
    Time is cubic in the rows, so beyond `max_rows` the likelihood is that of disjoint, stratified subsets.

    Parameters
    ----------
    max_rows : in one subset.
    subsets : how many at most.
    seed : of the subsets.
    """

    kind = "evidence"
    max_rows: int = 2000
    subsets: int = 3
    seed: int = 0

    def check(self) -> None:
        for name, least in (("max_rows", 10), ("subsets", 1), ("seed", 0)):
            check_number(name, getattr(self, name), least, whole=True)

    def seconds(self, rows: float) -> float:
        count = max(math.ceil(rows / self.max_rows), 1)
        return min(count, self.subsets) * (0.005 + 3e-10 * (rows / count) ** 3)

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: Memo) -> Learned:
        stored = stack.depth
        subsets = stratified(y, math.ceil(len(y) / self.max_rows), self.seed)[: self.subsets]
        parts = [(stack.select(range(stored)).restrict(rows), y[rows]) for rows in subsets]
        heights = np.maximum(parts[0][0].diagonals().mean(axis=1), 1e-100)
        theta, value, converged = _minimise(parts, np.append(0.5 / stored / heights, [0.5, 0.1]))
        # Noise alone is no kernel: it would give every new row the same score.
        return in_proportion(theta[: stack.count] * theta[:stored].any(), converged, value)


class _Fit(NamedTuple):
    value: float
    factor: np.ndarray  # Cholesky's, of K
    alpha: np.ndarray  # K⁻¹y


def _minimise(parts: list[tuple[KernelStack, np.ndarray]], theta: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """Newton steps within the bounds, on the average information (Gilmour, Thompson and Cullis, 1995).

    Each step costs an inverse, as one of L-BFGS does, but about ten suffice. θ is the kernels', then the
    noise's and the bias's.
    """
    floor = LEAST_NOISE * (np.arange(len(theta)) == len(theta) - 2)
    fits = [_fit(*part, theta) for part in parts]
    value = sum(fit.value for fit in fits)
    for _ in range(MOST_STEPS * math.isfinite(value)):
        slopes = [_derivatives(stack, fit) for (stack, _), fit in zip(parts, fits, strict=True)]
        gradient, information = (np.sum(each, axis=0) for each in zip(*slopes, strict=True))
        information += np.diag(1e-6 * information.diagonal())
        step = non_negative_minimum(information, gradient - information @ (theta - floor)) + floor - theta
        promise = -gradient @ step
        for length in 0.5 ** np.arange(30):
            if length * promise < _NATS:
                return theta, value, True
            trial = np.maximum(theta + length * step, floor)
            fits = [_fit(*part, trial) for part in parts]
            if (found := sum(fit.value for fit in fits)) < value - 0.1 * length * promise:
                theta, value = trial, found
                break
        else:
            break
    return theta, value, False


def _fit(stack: KernelStack, y: np.ndarray, theta: np.ndarray) -> _Fit:
    matrix = stack.block(theta[:-2])
    matrix += theta[-1]
    matrix.flat[:: len(y) + 1] += theta[-2]
    factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, lower=False, overwrite_a=True)
    if failed:
        return _Fit(math.inf, factor, y)
    alpha = scipy.linalg.cho_solve((factor, False), y, check_finite=False)
    return _Fit(y @ alpha / 2 + np.log(factor.diagonal()).sum(), factor, alpha)


def _derivatives(stack: KernelStack, fit: _Fit) -> tuple[np.ndarray, np.ndarray]:
    """The gradient ½ ⟨K⁻¹ − ααᵀ, K_r⟩, and the average information ½ (K_r α)ᵀK⁻¹(K_s α)."""
    alpha = fit.alpha
    pushed = [stack.product(weights, alpha[None])[0] for weights in np.eye(stack.count)]
    pushes = np.array([*pushed, alpha, np.full(len(alpha), alpha.sum())])
    whitened = scipy.linalg.solve_triangular(fit.factor, pushes.T, trans="T", check_finite=False)
    half = scipy.linalg.lapack.dpotri(fit.factor, lower=False, overwrite_c=True)[0].T  # K⁻¹'s lower triangle
    half.flat[:: len(alpha) + 1] /= 2
    traces = np.append(stack.contract(half), [half.trace(), half.sum()])
    return traces - pushes @ alpha / 2, whitened.T @ whitened / 2
