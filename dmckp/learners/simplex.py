"""Minimising a smooth function of the kernel weights over the simplex."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dmckp.kernels.gram import DENSE, WeightedSum
from dmckp.solver import Program
from dmckp.solver.resident import ResidentKernel, allocate

MOST_EVALUATIONS = 300
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # weights ↦ the value and its gradient


class Minimum(NamedTuple):
    weights: np.ndarray
    value: float
    converged: bool


def minimise(objective: Objective, start: np.ndarray, gap: float) -> Minimum:
    """Projected BFGS (Nocedal and Wright, Numerical Optimization, 18.3), to a relative gap.

    The gap is μᵀ∇f − min_r ∇_r f. For a convex f it bounds f(μ) − min f; for MKL it is the duality gap.
    Each evaluation is a whole solve, so the steps are chosen with care, and the small programs are cheap.
    """
    weights = start
    value, gradient = objective(weights)
    hessian = np.eye(len(weights)) * max(np.ptp(gradient), 1e-300)
    for _ in range(MOST_EVALUATIONS):
        if weights @ gradient - gradient.min() <= gap * abs(value):
            return Minimum(weights, value, True)
        trial = _model_minimum(weights, gradient, hessian)
        trial_value, trial_gradient = objective(trial)
        step, change = trial - weights, trial_gradient - gradient
        hessian = _updated(hessian, step, change - change.mean())
        # Near the end the values differ by less than the inner solves' error; the slope is still true.
        if trial_value < value or (
            trial_value < value + 1e-3 * gap * abs(value) and step @ trial_gradient < -(step @ gradient)
        ):
            weights, value, gradient = trial, trial_value, trial_gradient
        else:
            hessian *= 1.5
    return Minimum(weights, value, False)


def _model_minimum(weights: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    count = len(weights)
    tolerance = 1e-4 * float(weights @ gradient - gradient.min())
    linear = gradient - gradient.min() - hessian @ weights
    program = Program(linear, np.zeros(count), np.full(count, np.inf), np.ones(1), tolerance, total=1.0)
    model = ResidentKernel(WeightedSum(DENSE, hessian), 0.0, allocate(count, DENSE, 1 << 26))
    trial = model.minimise(program, weights[None].copy()).coefficients[0]
    return trial / trial.sum()


def _updated(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, damped as by Powell so that the model stays convex."""
    pushed = hessian @ step
    expected, found = step @ pushed, step @ change
    if not expected > 0:
        return hessian
    if found < 0.1 * expected:
        share = 0.9 * expected / (expected - found)
        change = share * change + (1 - share) * pushed
    return hessian - np.outer(pushed, pushed) / expected + np.outer(change, change) / (step @ change)
