"""The compiled loops: along the scales, over working sets, and between SMO and Newton steps."""

from typing import Any, NamedTuple

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.gram import LOOKUP, WeightedSum
from dmckp.solver import working_set
from dmckp.solver.newton import newton
from dmckp.solver.program import (
    CAPPED,
    EPSILON,
    OPTIMAL,
    UNBOUNDED,
    Program,
    Solution,
    attainable,
    mass_of,
    objective_of,
    violation_and_bias,
)
from dmckp.solver.rows import Block, Rows, move, new_block, new_rows
from dmckp.solver.smo import smo

_SMALL = 320  # up to this many rows, all are the working set
_FIRST_BLOCK = 512  # so many stay in the second-level cache
_NEWCOMERS = 64
_MOST_HELD = 2200  # free coefficients. Where rows are dear, a set that holds so many is cheaper than more rounds.
_GAINS = (4, 20)  # by which such a set is solved more closely: where rows are looked up, and where they are dear
_PRODUCTS_PER_ENTRY = 3  # an SMO step spends on each entry the time of so many of Newton's multiplications


class Memory(NamedTuple):
    """The solver's large buffers. They are reused, because fresh pages cost more than filling them."""

    rows: np.ndarray
    block: np.ndarray
    factor: np.ndarray


@compiled
def follow_path(
    gram: WeightedSum, diagonal: np.ndarray, program: Program, starts: np.ndarray, memory: Memory, solution: Solution
) -> None:
    """Solve for each scale, from the last scale's solution or the given start, whichever is better."""
    n = len(diagonal)
    rows = new_rows(gram, program.ridge, diagonal, memory.rows)
    whole = n <= _SMALL and n * n <= len(memory.block)
    every = np.arange(n).astype(np.uint32)
    block = new_block(rows, every[: n if whole else 0], memory.block)
    v, g = np.zeros(n), program.linear.copy()
    status, bias, most = CAPPED, 0.0, np.int64(_FIRST_BLOCK)
    for step, scale in enumerate(program.scales):
        boxed = working_set.count_at_box(v, program, program.scales[step - 1])
        if status != OPTIMAL or boxed:
            guess, guess_g = v.copy(), g.copy()
            if step > 0:
                working_set.rescale(v, g, program, program.scales[step - 1], scale)
            # Where few coefficients are boxed, the last scale's solution is near, and a start not worth its pass.
            if step < len(starts) and (step == 0 or 10 * boxed >= n):
                move(rows, block, guess, guess_g, every, starts[step])
                working_set.fit_length(guess, guess_g, program)
                infeasible = step == 0 and program.total != 0
                if infeasible or objective_of(guess, guess_g, program.linear) < objective_of(v, g, program.linear):
                    v, g = guess, guess_g
            status, bias, most = _descend(rows, block, v, g, program, scale, most, memory)
        for i in range(n):
            solution.coefficients[step, i] = v[i]
        solution.biases[step], solution.statuses[step] = bias, status
        solution.objectives[step] = objective_of(v, g, program.linear)


@compiled
def improve(
    gram: WeightedSum, diagonal: np.ndarray, program: Program, v: np.ndarray, g: np.ndarray, memory: Memory
) -> None:
    """Solve for the first scale in place, from a point whose gradient is known."""
    rows = new_rows(gram, program.ridge, diagonal, memory.rows)
    none = new_block(rows, np.empty(0, np.uint32), memory.block)
    _descend(rows, none, v, g, program, program.scales[0], np.int64(_FIRST_BLOCK), memory)


@compiled_leaf
def verdict(
    v: np.ndarray, g: np.ndarray, lower: np.ndarray, upper: np.ndarray, program: Program, height: float
) -> tuple[int, float, float]:
    """The check that ends every solve, in float64 on all rows: the status so far, the violation, the bias."""
    violation, bias = violation_and_bias(v, g, lower, upper)
    bias += 0.0 * height  # a NaN on the diagonal ends the solve, as one in the gradient does
    mass = mass_of(v)
    if mass > program.most_mass:
        return UNBOUNDED, violation, bias
    solved = violation <= attainable(program.tolerance, mass, height) and abs(bias) < np.inf
    return OPTIMAL if solved else CAPPED, violation, bias


@compiled
def _descend(
    rows: Rows, whole: Block, v: np.ndarray, g: np.ndarray, program: Program, scale: float, most: Any, memory: Memory
) -> tuple[int, float, Any]:
    """Return the status, the bias, and the size to which the working sets grew from `most`."""
    lower, upper = scale * program.lower, scale * program.upper
    height = max(rows.diagonal.max(), 1e-100)
    largest = int(np.sqrt(len(memory.block)))
    most, visited, steps, work = min(most, largest), 0, 0, 0
    is_dear = rows.gram.kind != LOOKUP
    room = np.empty(len(v) + 1, np.uint32)
    while True:
        status, violation, bias = verdict(v, g, lower, upper, program, height)
        if status != CAPPED or steps >= program.most_steps or not abs(bias) < np.inf:
            return status, bias, most
        left = program.most_steps - steps
        tolerance = 0.9 * attainable(program.tolerance, mass_of(v), height)
        if len(whole.members):
            steps += _solve_block(rows, whole, v, g, lower, upper, tolerance, height, program, left, memory)
            continue
        stuck = visited * (most == largest)
        count, free = working_set.choose(v, g, lower, upper, bias, most, _NEWCOMERS, stuck, steps, room)
        members = room[:count]
        block, part = new_block(rows, members, memory.block), v[members]
        gain = _GAINS[int(is_dear)] if working_set.holds(most, free) else 1
        tolerance = working_set.interim_tolerance(tolerance, violation / gain)
        bounds = lower[members], upper[members]
        steps += _solve_block(rows, block, part, g[members], *bounds, tolerance, height, program, left, memory)
        move(rows, whole, v, g, members, part)
        steps += len(members)
        work = heed_signals(work, count * len(v))
        most, visited = working_set.grow(most, largest, visited + len(members), free)
        if is_dear and visited > 2 * free and free < min(_MOST_HELD, 0.6 * len(v)):
            most = max(most, min(largest, 3 * free // 2))


@compiled
def _solve_block(
    rows: Rows,
    block: Block,
    v: np.ndarray,
    g: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    height: float,
    program: Program,
    most_steps: int,
    memory: Memory,
) -> int:
    """Run SMO until it has cost what a Newton run would, then try that. Return the work, in SMO steps."""
    size = len(v)
    room = min(size + 1, int(np.sqrt(len(memory.factor))))
    factor = memory.factor[: room * room].reshape(room, room)
    step_cost = _PRODUCTS_PER_ENTRY * (size + 200)
    steps, since_newton, stint = 1, 0, size // 2 + 20
    while steps < most_steps:
        mass = mass_of(v)
        if mass > program.most_mass:
            break
        reachable = attainable(tolerance, mass / 2, height)
        taken = smo(rows, block, v, g, lower, upper, reachable, 4 * EPSILON * height, min(stint, most_steps))
        heed_signals(steps * step_cost, taken * step_cost)
        steps, since_newton = steps + taken, since_newton + taken
        if taken < stint:
            break
        free = 0
        for k in range(size):
            free += lower[k] < v[k] < upper[k]
        if since_newton * step_cost > free**3 / 6 + 10 * free * (size + 2 * free):
            budget = 20.0 * steps * step_cost
            spent = newton(rows, block, v, g, lower, upper, 0.99 * tolerance, height, program.most_mass, budget, factor)
            steps, since_newton = steps + int(spent / step_cost), 0
    return steps
