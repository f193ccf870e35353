"""The SVM, margin, KOMD and enclosing-ball problems, each as an instance of the one program.

Labels are ±1 as float64.
"""

from typing import NamedTuple

import numpy as np

from dmckp.jit.compiler import plain
from dmckp.solver.program import CAPPED, UNBOUNDED, Kernel, Program, Solution

SVM_TOLERANCE = 1e-3  # libsvm's
GAP = 1e-4  # the other problems end within this relative duality gap
ZERO_MARGIN = 1e-12  # a ρ² under this share of the mean diagonal is 0
_ONE = np.ones(1)


class Margin(NamedTuple):
    """The nearest points of the two classes' convex hulls."""

    coefficients: np.ndarray  # v = y∘γ, where γ ≥ 0 sums to 1 within each class
    squared: float  # ρ² = vᵀ(K + ridge·I)v; 0 where the hulls overlap
    converged: bool


class Ball(NamedTuple):
    coefficients: np.ndarray
    radius_squared: float
    converged: bool


def svm(
    kernel: Kernel,
    y: np.ndarray,
    costs: np.ndarray,
    row_weights: np.ndarray | None = None,
    starts: np.ndarray | None = None,
    tolerance: float = SVM_TOLERANCE,
) -> Solution:
    """max Σα − ½ αᵀYKYα over 0 ≤ α ≤ C·row_weights and yᵀα = 0, for each C of the ascending `costs`.

    The decision function is Σ_i v_i k(x_i, ·) + bias, with v = y∘α. `starts` may be the coefficients for
    the same labels and costs on another kernel.
    """
    bounds = y if row_weights is None else y * row_weights
    program = Program(-y, np.minimum(bounds, 0.0), np.maximum(bounds, 0.0), plain(costs), tolerance)
    return kernel.minimise(program, _guesses(starts, len(y)))


def hard_margin(
    kernel: Kernel, y: np.ndarray, ridge: float = 0.0, start: np.ndarray | None = None, gap: float = GAP
) -> Margin:
    """ρ² = min over Γ of vᵀ(K + ridge·I)v.

    It is solved as the SVM with no upper bound, whose α is γ · 2/ρ² and whose objective is −2/ρ². A KKT
    violation of ε there bounds the relative gap in ρ² by ε, however small ρ² is. Every iterate has
    ρ² ≤ 8/Σα, so a large Σα proves that the hulls overlap.
    """
    zero = ZERO_MARGIN * max(float(kernel.diagonal.sum()) / len(y) + ridge, 1e-100)
    lower, upper = np.where(y > 0, 0.0, -np.inf), np.where(y > 0, np.inf, 0.0)
    program = Program(-y, lower, upper, _ONE, gap, float(ridge), most_mass=8 / zero)
    (v,), _, (objective,), (status,) = kernel.minimise(program, _guesses(start, len(y)))
    mass = v @ y
    squared = 0.0 if status == UNBOUNDED or not objective < 0 else -2 / objective
    return Margin(2 * v / mass if mass else v, squared if squared > zero else 0.0, bool(status != CAPPED))


def komd(kernel: Kernel, y: np.ndarray, lam: float, start: np.ndarray | None = None) -> Margin:
    """min over Γ of (1 − λ) vᵀKv + λ‖γ‖² (Aiolli, Da San Martino and Sperduti, 2008).

    That is the margin of K + λ/(1 − λ)·I. λ = 1 gives the classes' centroids.
    """
    if lam < 1:
        return hard_margin(kernel, y, lam / (1 - lam), start)
    return Margin(np.where(y > 0, 1 / np.sum(y > 0), -1 / np.sum(y < 0)), np.inf, True)


def enclosing_ball(kernel: Kernel, start: np.ndarray | None = None, gap: float = GAP, ridge: float = 0.0) -> Ball:
    """r² = max over the simplex of βᵀdiag(K) − βᵀKβ, whose duality gap is at most twice the KKT violation."""
    diagonal = kernel.diagonal + ridge
    n, height = len(diagonal), float(diagonal.max())
    guess = np.eye(1, n)[0] if start is None else start
    squared = height / 2
    while True:  # the tolerance is relative to the answer, so a small ball takes another turn
        tolerance = gap * squared / 2
        program = Program(-diagonal / 2, np.zeros(n), np.full(n, np.inf), _ONE, tolerance, float(ridge), 1.0)
        (guess,), _, (objective,), (status,) = kernel.minimise(program, _guesses(guess, n))
        radius_squared = max(-2 * float(objective), 0.0)
        if radius_squared >= squared or squared <= ZERO_MARGIN * height or status == CAPPED:
            return Ball(guess, radius_squared, bool(status != CAPPED))
        squared = max(0.99 * radius_squared, 1e-3 * squared)


def _guesses(starts: np.ndarray | None, n: int) -> np.ndarray:
    return np.empty((0, n)) if starts is None else plain(starts).reshape(-1, n)
