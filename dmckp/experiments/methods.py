"""The kernel methods that experiments compare. Each lists its candidates from the simplest on, which settles ties."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dmckp import learners
from dmckp.errors import NotServed
from dmckp.fitting.grid import Grid, with_settings
from dmckp.fitting.kernel_method import Candidate, KernelMethod
from dmckp.fitting.radius_margin import RadiusMarginMethod
from dmckp.kernels import RBF, Family, Polynomial, RandomPartition
from dmckp.learners import Average, EasyMKL, Learner
from dmckp.tasks import Task
from dmckp.views.spec import KernelSpec

PAPER_DEPTH = 30
_WITH_DEFAULTS = set(learners.__all__) - {"Fixed"}


class Auto:
    """The method with nothing to tune, which has kernels of its own."""


class Variant(NamedTuple):
    """The kernels at one point of their family's grid."""

    settings: dict[str, Any]
    spec: KernelSpec | None  # None where there is no such grid
    kernels: int


class Weighting(NamedTuple):
    """A way to weigh kernels, before it meets a dataset."""

    candidates: Callable[[int, Grid], list[Candidate]]  # from the family's number of kernels
    deep: bool = False  # whether the grid's depths apply to it
    polynomial: bool = False  # on degrees 1..30, whatever the experiment's family
    kind: type[KernelMethod] = KernelMethod
    machine: str | None = None  # by default the task's
    learns: bool = True  # whether its weights are worth a figure
    needs_every_depth: bool = False  # it cannot make do with fewer kernels than a listed depth
    one_depth: bool = False  # its kernels are made for a depth, so it cannot choose among several
    # Other kernels on the family's encoded rows, from the family, the grid and the split's number.
    derived: Callable[[Family, Grid, int], Family | None] = lambda family, grid, split: None
    kernels: dict[str, Any] = {}  # noqa: RUF012 (its own family, settings and their grid, as in [kernels])
    Cs: Sequence[float] | None = None  # its own

    def family(self, declared: Family) -> Family:
        if not self.polynomial:
            return declared
        base = declared if isinstance(declared, Polynomial) else Polynomial()
        return base.replace(max_degree=PAPER_DEPTH, identity=False)

    def method(self, task: Task, decomposition: str, variants: Sequence[Variant], grid: Grid) -> KernelMethod:
        if self.machine and self.machine not in task.machines:
            raise NotServed(f"The machine {self.machine} does not serve {task.kind}. Leave it out.")
        machine = task.machine(self.machine)
        candidates = [
            replace(each, params=with_settings(each.params, settings), machine=machine, spec=spec)
            for settings, spec, count in variants
            for each in self.candidates(count, grid)
        ]
        Cs = (self.Cs or grid.C) if machine.uses_C else (None,)
        return self.kind(task, candidates, Cs, task.subproblems(decomposition))


def learning_by(learner: Learner) -> Weighting:
    return Weighting(lambda count, grid: grid.candidates(learner), deep=True)


def _single_degrees(degrees: range | tuple[int, ...]) -> list[Candidate]:
    return [Candidate({"degree": degree}, Average(), single=degree - 1) for degree in degrees]


def _hard_margin_depths(count: int, grid: Grid) -> list[Candidate]:
    return [Candidate({"depth": depth}, EasyMKL(0.0), depth) for depth in grid.depth or range(1, count + 1)]


def _gammas(count: int, grid: Grid) -> list[Candidate]:
    return [Candidate({"gamma": gamma}, Average(), single=r) for r, gamma in enumerate(grid.gamma)]


def _dealt(family: Family, grid: Grid, split: int) -> Family:
    return RandomPartition(max(grid.depth or [len(family.names)]), seed=split, identity=family.has_identity)


METHODS = {
    "linear": Weighting(lambda count, grid: _single_degrees((1,)), learns=False),
    "validation": Weighting(lambda count, grid: _single_degrees(range(1, count + 1)), learns=False),
    "single": Weighting(
        lambda count, grid: _single_degrees(grid.depth or (count,)), deep=True, learns=False, needs_every_depth=True
    ),
    **{kind: learning_by(each()) for kind, each in Learner.kinds.items() if each.__name__ in _WITH_DEFAULTS},
    "average": learning_by(Average())._replace(learns=False),
    "dealt": learning_by(EasyMKL())._replace(derived=_dealt, one_depth=True),
    "mkl-d30": learning_by(EasyMKL())._replace(polynomial=True),
    "mkl-lam0": Weighting(_hard_margin_depths, deep=True, polynomial=True),
    "mkl-heuristic": Weighting(_hard_margin_depths, polynomial=True, kind=RadiusMarginMethod),
    "sum-d30": Weighting(lambda count, grid: [Candidate({}, Average())], polynomial=True, learns=False),
    "rbf": Weighting(_gammas, polynomial=True, learns=False, derived=lambda family, grid, split: RBF(list(grid.gamma))),
}
UNLEARNED = [name for name, weighting in METHODS.items() if not weighting.learns]
USUAL = {  # on a user's table
    "classification": ["linear", "validation", "average", "rmkl", "easymkl", "auto", "boosting"],
    "regression": ["linear", "validation", "average", "cka", "evidence", "auto", "boosting"],
}
USUAL_ON_VIEWS = {
    "classification": ["validation", "average", "easymkl", "auto", "linear-model"],
    "regression": ["validation", "average", "evidence", "auto", "linear-model"],
}
