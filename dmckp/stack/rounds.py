"""A stack's weighted sum as the blockwise solver needs it. Its working sets and passes are the executor's tasks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dmckp.solver.blockwise import BlockwiseKernel, WorkingSet
from dmckp.stack.kept_rows import KeptRows
from dmckp.stack.resources import Executor, Resources
from dmckp.stack.sources import Source

_LARGEST_FIRST = 8000  # rows. Beyond, more of a round goes to its solve, which no second worker can share.
_SOLVE_SECONDS = 5e-10  # for each entry of a working set's matrix


def blockwise_kernel(stack: Any, weights: np.ndarray, keeps_rows: bool = False) -> BlockwiseKernel:
    """`stack` never loads its plane. Stored planes are first summed into one."""
    combine = next((source.combine for source in stack.sources if source.combine), None)
    if combine and (source := combine(stack, weights)):
        ridge = weights[-1] * stack.has_identity
        stack, weights = type(stack)([source], True, stack.resources).unloaded(), np.array([1.0, ridge])
    largest = max(math.isqrt(stack.resources.for_training_plane // (8 if stack.chunk else stack.entry_bytes)), 4)
    suited = max(len(stack) // 16, min(len(stack) // 8, 2048), 1024)
    first = largest if stack.chunk else min(largest, suited, _LARGEST_FIRST)

    def whole_rows(rows: np.ndarray) -> np.ndarray:
        return stack.restrict(rows, np.arange(len(stack))).block(weights)

    rounds = Rounds(stack, weights, KeptRows(len(stack), whole_rows) if keeps_rows else None)
    return BlockwiseKernel(weights @ stack.diagonals(), rounds, first, largest)


@dataclass
class Rounds:
    stack: Any
    weights: np.ndarray
    kept: KeptRows | None

    @property
    def is_stored(self) -> bool:
        return bool(self.stack.chunk)

    def product(self, v: np.ndarray) -> np.ndarray:
        return self.kept(v) if self.kept else self.stack.product(self.weights, v[None])[0]

    def start(self, chosen: WorkingSet, pending: np.ndarray) -> Callable[[], np.ndarray]:
        stack, moved = self.stack, np.flatnonzero(pending)
        own = replace(stack.resources, executor=Executor()), np.append(*stack.spread(self.weights))
        task = *own, chosen._replace(members=stack.rows[chosen.members]), stack.rows[moved], pending[moved]
        seconds = _SOLVE_SECONDS * len(chosen.members) ** 2 * min(stack.entry_bytes, 8)
        return stack.resources.executor.start(_solved, stack.sources, (type(stack), *task), seconds)

    def within(self, rows: np.ndarray) -> BlockwiseKernel:
        return blockwise_kernel(self.stack.restrict(rows).unloaded(), self.weights)


def _solved(
    sources: Sequence[Source],
    make_stack: Any,
    resources: Resources,
    weights: np.ndarray,
    chosen: WorkingSet,
    moved: np.ndarray,
    changes: np.ndarray,
) -> np.ndarray:
    stack, (members, program, values, gradient) = make_stack(sources, True, resources), chosen
    values, gradient = values.copy(), gradient.copy()
    if len(moved):
        gradient += stack.restrict(moved, members).unloaded().product(weights, changes[None])[0]
    stack.restrict(members).resident_kernel(weights).improve(program, values, gradient)
    return values
