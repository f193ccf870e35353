"""The values that a search tries."""

from dataclasses import dataclass

from dmckp.errors import InputError
from dmckp.fitting.path import Recipe
from dmckp.learners import Learner
from dmckp.settings import check_number


@dataclass(frozen=True)
class Grid:
    C: tuple[float, ...] = (0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0)
    lam: tuple[float, ...] = tuple(k / 10 for k in range(11))
    gamma: tuple[float, ...] = tuple(2.0**k for k in range(-2, 5))
    depth: tuple[int, ...] | None = None  # if given, the learners validate it too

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

    def recipes(self, learner: Learner, machine: str = "svm") -> list[Recipe]:
        """The simplest first: the least depth, then the greatest λ, which regularises most."""
        settings = [{"lam": lam} for lam in reversed(self.lam)] if "lam" in learner.get_params() else [{}]
        return [
            Recipe(({"depth": depth} if depth else {}) | values, learner.replace(**values), depth, machine=machine)
            for depth in self.depth or [None]
            for values in settings
        ]
