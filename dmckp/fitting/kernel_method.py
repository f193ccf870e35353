"""Methods that weigh kernels, and train a machine on their sum."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dmckp.fitting.folds import Fold
from dmckp.fitting.method import GridMethod, Sweep
from dmckp.fitting.problem import Problem
from dmckp.learners import Learner
from dmckp.stack import KernelStack, Resources
from dmckp.tasks.machine import Machine, Path, Solved
from dmckp.tasks.svm import SVM
from dmckp.tasks.trained import Expansion
from dmckp.views.spec import KernelSpec


@dataclass(frozen=True)
class Candidate:
    """One way to get kernel weights, and the machine to train on them."""

    params: dict[str, Any]  # how results name it
    learner: Learner
    depth: int | None = None  # only the first so many kernels, and the identity
    single: int | None = None  # only this kernel
    machine: Machine = SVM()  # noqa: RUF009 (it is frozen)
    spec: KernelSpec | None = None  # other kernels than the problem's, where a family's settings are tuned

    def describe(self) -> dict[str, Any]:
        """What enters a cell's key."""
        return {name: value for name, value in vars(self).items() if name != "spec"} | {"machine": self.machine.kind}

    def kernels(self, stack: KernelStack) -> list[int]:
        stored = stack.depth
        if self.single is not None:
            return [min(self.single, stored - 1)]
        return [*range(min(self.depth or stored, stored)), *range(stored, stack.count)]

    def solve(self, stack: KernelStack, path: Path) -> Iterator[Solved]:
        """With a weight for every kernel of the stack."""
        kernels = self.kernels(stack)
        chosen = stack if len(kernels) == stack.count else stack.select(kernels)
        for solved in self.machine.solve(chosen, self.learner, path):
            weights = np.zeros(stack.count)
            weights[kernels] = solved.learned.weights
            yield solved._replace(learned=solved.learned._replace(weights=weights))


@dataclass(frozen=True, eq=False)
class KernelMethod(GridMethod):
    def __post_init__(self) -> None:
        self.task.check_learner(self.candidates[0].learner)

    def batches(self) -> list[range]:
        specs = [candidate.spec for candidate in self.candidates]
        starts = [k for k, spec in enumerate(specs) if not k or spec is not specs[k - 1]]
        return [range(*ends) for ends in itertools.pairwise([*starts, len(specs)])]

    def sweep(self, fold: Fold, problem: Problem, resources: Resources) -> Sweep:
        train, row_weights = problem.training(fold.train)
        whole, grid = problem.stack(train, resources, self.candidates[0].spec), (len(self.candidates), len(self.Cs))
        sweep = Sweep(self.task.outputs(problem.with_margins), np.ones(grid, bool), kernel_names=whole.names)
        for subproblem, rows, stack, across in self.stacks(whole, problem, Fold(train, fold.held_out)):
            shares = None if row_weights is None else row_weights[rows]
            path = Path(subproblem.target(problem.labels[rows]), self.Cs, shares, is_one_solve=grid == (1, 1))
            products, weights = np.zeros((*grid, len(fold.held_out))), np.empty((*grid, whole.count))
            biases = np.empty(grid)
            for k, candidate in enumerate(self.candidates):
                for solved in candidate.solve(stack, path):
                    span, learned, coefficients = solved.span, solved.learned, solved.coefficients
                    if len(rows) and len(fold.held_out):
                        products[k, span] = across.product(learned.weights, coefficients)
                    weights[k, span], biases[k, span] = learned.weights, solved.biases
                    sweep.converged[k, span] &= learned.converged
                    sweep.flags.update([learned.flag] if learned.flag else [])
            sweep.outputs.add(subproblem, products, biases)
            sweep.outputs.gauge(across, weights)
            used = np.flatnonzero(coefficients[-1]) if candidate.machine.is_sparse else slice(None)
            expansion = learned.weights, rows[used], coefficients[-1, used], biases[-1, -1], solved.estimates
            sweep.machines.append(Expansion(subproblem, *expansion))
        return sweep

    def stacks(
        self, whole: KernelStack, problem: Problem, fold: Fold
    ) -> Iterator[tuple[Any, np.ndarray, KernelStack, KernelStack]]:
        """Each subproblem with its rows, their stack, and that against the held-out rows.

        Subproblems on the same rows share these, so that they are loaded once.
        """
        rows = None
        for subproblem in self.subproblems:
            if (members := subproblem.members(problem.labels, fold.train)) is not rows:
                rows, stack, across = members, whole.restrict(members), whole.restrict(members, fold.held_out)
            yield subproblem, members, stack, across

    def seconds(self, train: int, held_out: int) -> float:
        rows, learner = self.rows(train), self.candidates[0].learner
        return (4e-4 + 2e-9 * rows * (rows + held_out)) * (6 if learner.uses_cost else 1) + learner.seconds(rows)

    def plane_bytes(self, problem: Problem, train: int) -> int:
        return problem.plane_bytes(self.rows(train))

    def rows(self, train: int) -> float:
        """The mean number in a subproblem."""
        return self.task.rows_in(self.subproblems[0], train)
