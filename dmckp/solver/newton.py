"""An active-set Newton method, for where SMO crawls: low-rank kernels, large C, hulls that touch.

It minimises exactly over a basis of free coefficients, drops one that meets its bound, and admits the
worst violator, as Wolfe's nearest-point method does (Nocedal and Wright, Numerical Optimization, 16.5).
The matrix that is factored is K + scale·11ᵀ + jitter·I. The second term changes nothing while Σv is fixed,
and the third turns a singular direction into a long step, which a bound then cuts.
"""

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.sums import add_scaled, inner
from dmckp.solver import cholesky
from dmckp.solver.program import EPSILON, attainable, mass_of, violation_and_bias
from dmckp.solver.rows import Block, Rows, build_block_row

_DEPENDENT = 1e-11  # a relative pivot below this keeps a coefficient out of the first basis


@compiled
def newton(
    rows: Rows,
    block: Block,
    v: np.ndarray,
    g: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    scale: float,
    most_mass: float,
    budget: float,
    factor: np.ndarray,
) -> float:
    """Improve v and its gradient g in place. Return the multiplications spent: about `budget` at most."""
    room = len(factor)
    jitter = 100 * EPSILON * scale
    basis, in_basis, size = np.empty(room, np.int64), np.zeros(len(v), np.bool_), 0
    ones, slope, direction = np.empty(room), np.empty(room), np.empty(room)  # R⁻ᵀ1, R⁻ᵀg, the step
    work = 0
    for k in range(len(v)):
        if lower[k] < v[k] < upper[k] and size < room - 1:
            work = heed_signals(work, size * size)
            pivot = _admit(rows, block, k, basis, size, factor, ones, scale, jitter)
            if pivot > _DEPENDENT * scale:
                in_basis[k] = True
                size += 1
    spent = size**3 / 6
    while spent < budget:
        # Step to the minimum over the basis, dropping each coefficient that gets in the way.
        before = v.copy()
        level = g[basis[0]] if size else 0.0
        for b in range(size):
            slope[b] = g[basis[b]] - level
        cholesky.solve_transposed(factor, slope[:size])
        while size > 1:
            add_scaled(-inner(ones[:size], slope) / inner(ones[:size], ones), ones, slope[:size])
            for b in range(size):
                direction[b] = -slope[b]
            cholesky.solve_upper(factor, direction[:size])
            length, blocker = _advance(v, lower, upper, basis[:size], direction[:size])
            spent += size * (size + 200)
            work = heed_signals(work, size * (size + len(v)))
            if blocker < 0:
                break
            for b in range(size):
                slope[b] *= 1 - length
            in_basis[basis[blocker]] = False
            cholesky.remove(factor, size, blocker, ones, slope)
            size -= 1
            for b in range(blocker, size):
                basis[b] = basis[b + 1]
        for k in range(len(v)):
            if v[k] != before[k]:
                add_scaled(v[k] - before[k], block.matrix[k], g)
        spent += (size + 20) * (len(v) + size + 200)

        mass = mass_of(v)
        violation, bias = violation_and_bias(v, g, lower, upper)
        if not violation > attainable(tolerance, mass, scale) or mass > most_mass or size == room:
            break
        worst = _worst_violator(v, g, lower, upper, g[basis[0]] if size else -bias)
        if not in_basis[worst]:  # else the next step refines the last one
            _admit(rows, block, worst, basis, size, factor, ones, scale, jitter)
            in_basis[worst] = True
            size += 1
    return spent


@compiled_leaf
def _admit(
    rows: Rows,
    block: Block,
    k: int,
    basis: np.ndarray,
    size: int,
    factor: np.ndarray,
    ones: np.ndarray,
    scale: float,
    jitter: float,
) -> float:
    """Write coefficient k behind the first `size` of the basis; return its pivot."""
    if not block.built[k]:
        build_block_row(rows, block, k)
    column = block.scratch[0, :size]
    for b in range(size):
        column[b] = block.matrix[k, basis[b]] + scale
    pivot = cholesky.append(factor, column, block.diagonal[k] + scale + jitter, jitter)
    basis[size] = k
    ones[size] = (1 - inner(column, ones)) / factor[size, size]
    return pivot


@compiled_leaf
def _advance(
    v: np.ndarray, lower: np.ndarray, upper: np.ndarray, basis: np.ndarray, direction: np.ndarray
) -> tuple[float, int]:
    """Move along the direction as far as 1 or a bound. Return the length, and who blocked it or −1."""
    largest, drift = 0, 0.0
    for b in range(len(basis)):
        drift += direction[b]
        if abs(direction[b]) > abs(direction[largest]):
            largest = b
    direction[largest] -= drift  # Σv must not wander with the rounding of a near-singular solve
    length, blocker = 1.0, -1
    for b, k in enumerate(basis):
        if direction[b] != 0:
            reach = ((upper[k] if direction[b] > 0 else lower[k]) - v[k]) / direction[b]
            if reach < length:
                length, blocker = reach, b
    for b, k in enumerate(basis):
        v[k] = min(max(v[k] + length * direction[b], lower[k]), upper[k])
    if blocker >= 0:
        k = basis[blocker]
        v[k] = upper[k] if direction[blocker] > 0 else lower[k]
    return length, blocker


@compiled_leaf
def _worst_violator(v: np.ndarray, g: np.ndarray, lower: np.ndarray, upper: np.ndarray, level: float) -> int:
    worst, greatest = 0, -1.0
    for k in range(len(v)):
        excess = g[k] - level
        if abs(excess) > greatest and (v[k] > lower[k] if excess > 0 else v[k] < upper[k]):
            worst, greatest = k, abs(excess)
    return worst
