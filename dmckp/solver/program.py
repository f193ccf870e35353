"""The one quadratic program, its solutions, and the test of optimality."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from dmckp.jit.compiler import compiled_leaf

OPTIMAL, UNBOUNDED, CAPPED = 0, 1, 2
MOST_STEPS = 20_000_000  # for one solve, in SMO steps or their worth of Newton steps
EPSILON = float(np.finfo(np.float64).eps)
_MAGNITUDE = (1 << 63) - 1


class Program(NamedTuple):
    """min ½ vᵀ(K + ridge·I)v + linearᵀv over c·lower ≤ v ≤ c·upper and Σv = total, for each c in `scales`.

    The coefficients v carry their labels' signs, so labels appear only in the bounds and the linear term.
    """

    linear: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    scales: np.ndarray  # ascending
    tolerance: float  # on the KKT violation
    ridge: float = 0.0
    total: float = 0.0
    most_mass: float = math.inf  # Σ|v| beyond this counts as unbounded
    most_steps: int = MOST_STEPS


class Solution(NamedTuple):
    """One entry for each scale of a program."""

    coefficients: np.ndarray
    biases: np.ndarray
    objectives: np.ndarray
    statuses: np.ndarray


class Kernel(Protocol):
    """A kernel matrix, wherever it lives, that programs can be solved on."""

    @property
    def diagonal(self) -> np.ndarray: ...

    def minimise(self, program: Program, starts: np.ndarray) -> Solution:
        """Solve along the scales. `starts` holds feasible guesses for the first few of them, or none."""
        ...


@compiled_leaf
def ordered(x: float) -> Any:
    """An integer that sorts as x does. LLVM vectorises the maximum of integers, but not of floats."""
    bits = np.float64(x).view(np.int64)
    return bits ^ ((bits >> 63) & _MAGNITUDE)  # negative floats sort backwards


@compiled_leaf
def unordered(bits: Any) -> float:
    return np.int64(bits ^ ((bits >> 63) & _MAGNITUDE)).view(np.float64)


@compiled_leaf
def violation_and_bias(v: np.ndarray, g: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> tuple[float, float]:
    """libsvm's KKT violation, and minus the multiplier of Σv, from the gradient g.

    The violation is the greatest gradient that can fall less the least one that can rise.
    """
    lowest, highest, free_sum, free = ordered(np.inf), ordered(-np.inf), 0.0, 0
    for k in range(len(v)):
        rises, falls, slope = v[k] < upper[k], v[k] > lower[k], g[k]
        lowest = min(lowest, ordered(slope if rises else np.inf))
        highest = max(highest, ordered(slope if falls else -np.inf))
        free_sum += (rises & falls) * slope  # a NaN anywhere reaches the bias
        free += rises & falls
    least, greatest = unordered(lowest), unordered(highest)
    if free:
        return greatest - least, -free_sum / free
    middle = least if greatest == -np.inf else greatest if least == np.inf else (least + greatest) / 2
    return greatest - least, free_sum - middle


@compiled_leaf
def mass_of(v: np.ndarray) -> float:
    mass = 0.0
    for k in range(len(v)):
        mass += abs(v[k])
    return mass


@compiled_leaf
def attainable(tolerance: float, mass: float, scale: float) -> float:
    """The tolerance, or the gradient's rounding error where huge coefficients make that larger."""
    return max(tolerance, 2 * EPSILON * mass * scale)


@compiled_leaf
def objective_of(v: np.ndarray, g: np.ndarray, linear: np.ndarray) -> float:
    total = 0.0
    for k in range(len(v)):
        total += v[k] * (g[k] + linear[k])
    return total / 2
