"""Which coefficients to optimise next, and where to start: shared by the in-memory and blockwise loops."""

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf
from dmckp.kernels.sums import inner
from dmckp.solver.program import Program, ordered, unordered

_SWEEPS_BEFORE_GROWING = 20
_SWEEPS_BEFORE_DRAWING = 2
_MOST_THINNING = 6
_WHOLE_VECTORS = 32  # a set is filled up to a multiple of this, so that SMO's loops have no slow end


@compiled
def choose(
    v: np.ndarray,
    g: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    bias: float,
    most: int,
    newcomers: int,
    stuck: int,
    turn: int,
    members: np.ndarray,
) -> tuple[int, int]:
    """Write a working set of at most `most` into `members`. Return its size, and the number of free coefficients.

    It has all free coefficients, if they fit, and at least `newcomers` of those that most want to rise, and
    to fall. Rows that nearly violate the conditions fill it up, since they are the next to do so.

    The steepest rows resemble each other, and a few of them move for all. So where far more are free than fit, the set
    is drawn from several times as many, by lots that change with `turn`.

    `stuck` counts the visits that sets which can grow no more have paid without holding all free coefficients. Copies
    of a row cannot move alone; so most of the set is then drawn from all that are free.
    """
    n = len(v)
    free, violators = 0, 0
    for k in range(n):
        rises, falls = v[k] < upper[k], v[k] > lower[k]
        free += rises & falls
        violators += (rises != falls) & ((g[k] + bias < 0) == rises)
    keep_free = holds(most, free)
    among = 1 if stuck > _SWEEPS_BEFORE_DRAWING * free else min(max(free // (5 * most // 2), 1), _MOST_THINNING)
    each_way = among * (most // 2)
    if keep_free:
        each_way = min((most - free) // 2, newcomers + min(violators // 2, free))
    chosen = np.zeros(n, np.bool_)
    if keep_free:
        for k in range(n):
            chosen[k] = (lower[k] < v[k]) & (v[k] < upper[k])
    urge = np.empty(n)
    if not keep_free and stuck > _SWEEPS_BEFORE_DRAWING * free:
        for k in range(n):
            urge[k] = _lot(stuck * n + k) if lower[k] < v[k] < upper[k] else -np.inf
        _mark_greatest(urge, 3 * most // 4, chosen)
        each_way = max(most // 8, 1)
    for k in range(n):
        urge[k] = -g[k] if (v[k] < upper[k]) & ~chosen[k] else -np.inf
    _mark_greatest(urge, each_way, chosen)
    for k in range(n):
        urge[k] = g[k] if (v[k] > lower[k]) & ~chosen[k] else -np.inf
    _mark_greatest(urge, each_way, chosen)
    for k in range(n * (among > 1)):
        chosen[k] &= _lot(turn * n + k) * among < 1
    count = 0
    for k in range(n):
        count += chosen[k]
    count, missing = 0, min(-count % _WHOLE_VECTORS, most - count)
    for k in range(n):  # no branch to mispredict
        members[count] = k
        fills = (missing > 0) & ~chosen[k]
        count, missing = count + (chosen[k] | fills), missing - fills
    return min(count, most), free


@compiled_leaf
def holds(size: int, free: int) -> bool:
    """Whether a set has room for all free coefficients, and for newcomers beside them."""
    return free <= 3 * size // 4


@compiled_leaf
def _lot(ticket: int) -> float:
    """A number in [0, 1) that looks random, and is the same every time: two rounds of SplitMix64's mixing."""
    bits = np.uint64(ticket) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.float64(np.int32(bits >> np.uint64(33))) / 2**31


@compiled
def grow(size: int, largest: int, visited: int, free: int) -> tuple[int, int]:
    """Double a set that has swept the free coefficients often without holding them all.

    Return its size, and the count of visits to carry on from.
    """
    if holds(size, free):
        return size, 0
    grows = size < largest and visited > _SWEEPS_BEFORE_GROWING * free
    return (min(2 * size, largest), 0) if grows else (size, visited)


@compiled
def interim_tolerance(tolerance: float, violation: float) -> float:
    """For one working set. Rows outside it will move the answer again, so precision early on is wasted."""
    return max(0.9 * tolerance, 0.4 * min(violation, 1.0))


@compiled_leaf
def _mark_greatest(scores: np.ndarray, count: int, chosen: np.ndarray) -> None:
    """Mark the `count` greatest finite scores. Bisection on a count vectorises; a selection sort does not."""
    least, greatest = ordered(np.inf), ordered(-np.inf)
    for k in range(len(scores)):
        least = min(least, ordered(scores[k] if scores[k] > -np.inf else np.inf))
        greatest = max(greatest, ordered(scores[k]))
    low, high = unordered(least), unordered(greatest)
    above = 0  # how many scores exceed `high`
    for _ in range(40):
        middle, found = (low + high) / 2, 0
        for k in range(len(scores)):
            found += scores[k] > middle
        if found > count:
            low = middle
        else:
            high, above = middle, found
        if above >= count - count // 8 or not high - low > 1e-6 * abs(high):
            break
    for k in range(len(scores)):
        chosen[k] |= scores[k] > high
    ties = count - above if above < count - count // 8 else 0
    for k in range(len(scores) * (ties > 0)):
        tied = (ties > 0) & (scores[k] >= low) & ~chosen[k]
        chosen[k] |= tied
        ties -= tied


@compiled_leaf
def count_at_box(v: np.ndarray, program: Program, scale: float) -> int:
    """How many coefficients are at a bound that moves with the scale. If none is, no larger scale differs."""
    count, lower, upper = 0, program.lower, program.upper
    for k in range(len(v)):
        count += (v[k] != 0) & ((v[k] == scale * upper[k]) | (v[k] == scale * lower[k]))
    return count


@compiled_leaf
def rescale(v: np.ndarray, g: np.ndarray, program: Program, old: float, new: float) -> None:
    """Carry a solution from one scale to the next: stretched with the box, if that lowers the objective."""
    ratio = new / old
    pull = -inner(v, program.linear)
    if (ratio + 1) * (inner(v, g) + pull) < 2 * pull:
        stretch(v, g, program.linear, ratio)
        for k in range(len(v)):  # what was at a bound must be exactly there again
            for bound in (new * program.lower[k], new * program.upper[k]):
                if abs(v[k] - bound) < 1e-14 * abs(v[k]):
                    v[k] = bound


@compiled_leaf
def fit_length(v: np.ndarray, g: np.ndarray, program: Program) -> None:
    """Give a guess its best length, where nothing but signs bounds it."""
    if program.most_mass < np.inf:
        pull = -inner(v, program.linear)
        curvature = inner(v, g) + pull
        if pull > 0:
            stretch(v, g, program.linear, min(pull / max(curvature, 1e-300), 2 * program.most_mass / pull))


@compiled_leaf
def stretch(v: np.ndarray, g: np.ndarray, linear: np.ndarray, ratio: float) -> None:
    for k in range(len(v)):
        v[k] *= ratio
        g[k] = ratio * (g[k] - linear[k]) + linear[k]
