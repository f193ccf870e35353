"""Training one binary task along a grid, each solve starting from its neighbours'."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dmckp.fitting.machine import komd_path
from dmckp.learners import Learned, Learner
from dmckp.learners.learner import uniform
from dmckp.solver import svm
from dmckp.stack import KernelStack

ONE_CLASS = "a class is absent from the training rows"
ZERO_ROWS = "some rows are zero under the kernel"


@dataclass(frozen=True)
class Recipe:
    """One way to get kernel weights."""

    params: dict[str, Any]  # how results name it
    learner: Learner
    depth: int | None = None  # only the first so many kernels, and the identity
    single: int | None = None  # only this kernel
    machine: str = "svm"
    balanced: bool = False  # whether both sides of a binary task get the same total C

    def describe(self) -> dict[str, Any]:
        """What enters a cell's key."""
        return {name: value for name, value in vars(self).items() if name != "balanced" or value}

    def kernels(self, stack: KernelStack) -> list[int]:
        stored = stack.depth
        if self.single is not None:
            return [min(self.single, stored - 1)]
        return [*range(min(self.depth or stored, stored)), *range(stored, stack.count)]


class Machines(NamedTuple):
    """SVMs that share their kernel weights: one recipe, at one C or at all of them."""

    recipe: int
    costs: slice
    learned: Learned  # with a weight for every kernel of the stack
    coefficients: np.ndarray  # (costs, rows)
    biases: np.ndarray


def train_path(
    stack: KernelStack,
    y: np.ndarray,
    recipes: Sequence[Recipe],
    costs: np.ndarray,
    row_weights: np.ndarray | None = None,
) -> Iterator[Machines]:
    """Python runs once for each set of weights; the loop over C is compiled."""
    memo: dict[str, Any] = {}
    starts, scale = None, 1.0
    one_class = abs(y.sum()) == len(y)
    for index, recipe in enumerate(recipes):
        if one_class:
            constant = np.full(len(costs), y[0] if len(y) else 0.0)
            learned = Learned(uniform(stack.count), flag=ONE_CLASS)
            yield Machines(index, slice(None), learned, np.zeros((len(costs), len(y))), constant)
            continue
        kernels = recipe.kernels(stack)
        chosen = stack if len(kernels) == stack.count else stack.select(kernels)
        spans = [slice(k, k + 1) for k in range(len(costs))] if recipe.learner.uses_cost else [slice(None)]
        shares = _balanced(y, row_weights) if recipe.balanced else row_weights
        starts = starts if recipe.balanced == recipes[index - 1].balanced else None  # they have another box
        for span in spans:
            learned = recipe.learner.learn(chosen, y, float(costs[span][0]), memo)
            kernel = chosen.combined(learned.weights, once=len(recipes) == len(costs) == 1)
            if recipe.machine == "komd":
                solution = komd_path(chosen, learned.weights, kernel, y, learned.scale * costs[span], row_weights)
            else:  # a solution at a larger C, or on another scale, may lie outside the box
                is_inside = span.start != 0 and learned.scale == scale == 1
                solution = svm(kernel, y, learned.scale * costs[span], shares, starts if is_inside else None)
            scale = learned.scale
            starts = solution.coefficients
            weights = np.zeros(stack.count)
            weights[kernels] = learned.weights
            converged = learned.converged and not solution.statuses.any()
            flag = learned.flag or (None if kernel.diagonal.all() else ZERO_ROWS)
            yield Machines(index, span, Learned(weights, converged, flag, learned.objective), starts, solution.biases)


def _balanced(y: np.ndarray, row_weights: np.ndarray | None) -> np.ndarray:
    weights, sides = np.ones(len(y)) if row_weights is None else row_weights, (y > 0).astype(np.int64)
    return weights * weights.sum() / 2 / np.bincount(sides, weights)[sides]
