"""The methods that experiments compare. Each lists its recipes from the simplest on, which settles ties."""

from collections.abc import Callable
from typing import NamedTuple

from dmckp.kernels import RBF, Family, Polynomial
from dmckp.learners import RMKL, Average, EasyMKL, Learner
from dmckp.selection.grid import Grid
from dmckp.selection.path import Recipe

PAPER_DEPTH = 30


class Method(NamedTuple):
    recipes: Callable[[int, Grid], list[Recipe]]  # from the family's number of kernels
    polynomial: bool = False  # on degrees 1..30, whatever the experiment's family
    gaussian: bool = False  # on RBF kernels of the polynomials' normalised rows
    heuristic: bool = False  # the radius-margin rule picks the recipe

    def family(self, declared: Family) -> Family:
        if not self.polynomial:
            return declared
        base = declared if isinstance(declared, Polynomial) else Polynomial()
        return base.replace(max_degree=PAPER_DEPTH, identity=False)

    def derived(self, grid: Grid) -> Family | None:
        return RBF(list(grid.gamma)) if self.gaussian else None


def _with(learner: Learner) -> Callable[[int, Grid], list[Recipe]]:
    return lambda count, grid: grid.recipes(learner)


def _single_degrees(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"degree": r + 1}, Average(), single=r) for r in range(count)]


def _hard_margin_depths(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"depth": depth}, EasyMKL(0.0), depth) for depth in grid.depth or range(1, count + 1)]


def _gammas(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"gamma": gamma}, Average(), single=r) for r, gamma in enumerate(grid.gamma)]


METHODS = {
    "linear": Method(lambda count, grid: _single_degrees(1, grid)),
    "validation": Method(_single_degrees),
    "average": Method(_with(Average())),
    "rmkl": Method(_with(RMKL())),
    "easymkl": Method(_with(EasyMKL())),
    "mkl-d30": Method(_with(EasyMKL()), polynomial=True),
    "mkl-lam0": Method(_hard_margin_depths, polynomial=True),
    "mkl-heuristic": Method(_hard_margin_depths, polynomial=True, heuristic=True),
    "sum-d30": Method(lambda count, grid: [Recipe({}, Average())], polynomial=True),
    "rbf": Method(_gammas, polynomial=True, gaussian=True),
}
