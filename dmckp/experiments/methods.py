"""The methods that experiments compare. Each lists its recipes from the simplest on, which settles ties."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from dmckp.errors import InputError
from dmckp.kernels import RBF, Family, Polynomial
from dmckp.learners import RMKL, Average, EasyMKL, Learner
from dmckp.selection.path import Recipe
from dmckp.settings import check_number

PAPER_DEPTH = 30


@dataclass(frozen=True)
class Grid:
    C: tuple[float, ...] = (0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0)
    lam: tuple[float, ...] = tuple(k / 10 for k in range(11))
    gamma: tuple[float, ...] = tuple(2.0**k for k in range(-2, 5))
    depth: tuple[int, ...] | None = None  # if given, average, easymkl and rmkl validate it too

    def __post_init__(self) -> None:
        for name, low, high in (("C", 1e-12, 1e12), ("lam", 0, 1), ("gamma", 0, 1e12), ("depth", 1, 1000)):
            values = getattr(self, name)
            if values is None:
                continue
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"The grid's {name} must be a list of numbers, such as [1], not {values!r}.")
            for value in values:
                check_number(f"Each {name} of the grid", value, low, high, whole=name == "depth")
            object.__setattr__(self, name, tuple(sorted(set(values if name == "depth" else map(float, values)))))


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


def _at_depths(learners: list[tuple[dict[str, float], Learner]], grid: Grid) -> list[Recipe]:
    return [
        Recipe(({"depth": depth} if depth else {}) | params, learner, depth)
        for depth in grid.depth or [None]
        for params, learner in learners
    ]


def _easymkl(count: int, grid: Grid) -> list[Recipe]:
    """A larger λ regularises more, and so is simpler."""
    return _at_depths([({"lam": lam}, EasyMKL(lam)) for lam in reversed(grid.lam)], grid)


def _single_degrees(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"degree": r + 1}, Average(), single=r) for r in range(count)]


def _hard_margin_depths(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"depth": depth}, EasyMKL(0.0), depth) for depth in grid.depth or range(1, count + 1)]


def _gammas(count: int, grid: Grid) -> list[Recipe]:
    return [Recipe({"gamma": gamma}, Average(), single=r) for r, gamma in enumerate(grid.gamma)]


METHODS = {
    "linear": Method(lambda count, grid: _single_degrees(1, grid)),
    "validation": Method(_single_degrees),
    "average": Method(lambda count, grid: _at_depths([({}, Average())], grid)),
    "rmkl": Method(lambda count, grid: _at_depths([({}, RMKL())], grid)),
    "easymkl": Method(_easymkl),
    "mkl-d30": Method(_easymkl, polynomial=True),
    "mkl-lam0": Method(_hard_margin_depths, polynomial=True),
    "mkl-heuristic": Method(_hard_margin_depths, polynomial=True, heuristic=True),
    "sum-d30": Method(lambda count, grid: [Recipe({}, Average())], polynomial=True),
    "rbf": Method(_gammas, polynomial=True, gaussian=True),
}
