"""The methods that experiments compare. Each lists its recipes from the simplest on, which settles ties."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from dmckp.fitting.grid import Grid
from dmckp.fitting.path import Recipe
from dmckp.kernels import RBF, Dealt, Family, Polynomial
from dmckp.learners import Average, EasyMKL, Learner

PAPER_DEPTH = 30


class Method(NamedTuple):
    recipes: Callable[[int, Grid], list[Recipe]]  # from the family's number of kernels
    deep: bool = False  # whether the grid's depths apply to it
    polynomial: bool = False  # on degrees 1..30, whatever the experiment's family
    heuristic: bool = False  # the radius-margin rule picks the recipe
    # Other kernels on the family's encoded rows, from the family, the grid and the split's number.
    derived: Callable[[Family, Grid, int], Family | None] = lambda family, grid, split: None

    def family(self, declared: Family) -> Family:
        if not self.polynomial:
            return declared
        base = declared if isinstance(declared, Polynomial) else Polynomial()
        return base.replace(max_degree=PAPER_DEPTH, identity=False)


def learning_by(learner: Learner, machine: str = "svm", **fixed: Any) -> Method:
    """`fixed` replaces lists of the grid."""
    return Method(lambda count, grid: replace(grid, **fixed).recipes(learner, machine), deep=True)


def _single_degrees(degrees: range | tuple[int, ...]) -> list[Recipe]:
    return [Recipe({"degree": degree}, Average(), single=degree - 1) for degree in degrees]


def _hard_margin_depths(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"depth": depth}, EasyMKL(0.0), depth) for depth in grid.depth or range(1, count + 1)]


def _gammas(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"gamma": gamma}, Average(), single=r) for r, gamma in enumerate(grid.gamma)]


def _dealt(family: Family, grid: Grid, split: int) -> Family:
    return Dealt(max(grid.depth or [len(family.names)]), seed=split, identity=family.has_identity)


METHODS = {
    "linear": Method(lambda count, grid: _single_degrees((1,))),
    "validation": Method(lambda count, grid: _single_degrees(range(1, count + 1))),
    "single": Method(lambda count, grid: _single_degrees(grid.depth or (count,)), deep=True),
    **{kind: learning_by(learner()) for kind, learner in Learner.kinds.items() if kind != "fixed" and ":" not in kind},
    "dealt": learning_by(EasyMKL())._replace(derived=_dealt),
    "mkl-d30": learning_by(EasyMKL())._replace(polynomial=True),
    "mkl-lam0": Method(_hard_margin_depths, deep=True, polynomial=True),
    "mkl-heuristic": Method(_hard_margin_depths, polynomial=True, heuristic=True),
    "sum-d30": Method(lambda count, grid: [Recipe({}, Average())], polynomial=True),
    "rbf": Method(_gammas, polynomial=True, derived=lambda family, grid, split: RBF(list(grid.gamma))),
}
UNLEARNED = ("linear", "validation", "single", "average", "sum-d30", "rbf")  # their weights are not worth a figure
