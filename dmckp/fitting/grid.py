"""The values that a search tries."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field

from dmckp.fitting.kernel_method import Candidate
from dmckp.learners import Learner
from dmckp.validation import must_be, number, validated

T = TypeVar("T")
Depth = Annotated[int, number(1, 1000, whole=True)]
_ASCENDING = AfterValidator(lambda values: tuple(sorted(set(values))))
Values = Annotated[tuple[T, ...], Field(min_length=1), _ASCENDING, must_be("a list of numbers, such as [1]")]


@validated
class Grid:
    C: Values[Annotated[float, number(1e-12, 1e12)]] = (0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0)
    lam: Values[Annotated[float, number(0, 1)]] = tuple(k / 10 for k in range(11))
    gamma: Values[Annotated[float, number(0, 1e12)]] = tuple(2.0**k for k in range(-2, 5))
    depth: Values[Depth] | None = None  # if given, the learners validate it too

    def candidates(self, learner: Learner) -> list[Candidate]:
        """The simplest first: the least depth, then the greatest λ, which regularises most."""
        settings = [{"lam": lam} for lam in reversed(self.lam)] if "lam" in learner.get_params() else [{}]
        return [
            Candidate(({"depth": depth} if depth else {}) | values, learner.replace(**values), depth)
            for depth in self.depth or [None]
            for values in settings
        ]
