"""The values that a search tries."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field

from dmckp.fitting.kernel_method import Candidate
from dmckp.learners import Learner
from dmckp.settings.validation import must_be, number, validated

T = TypeVar("T")
Depth = Annotated[int, number(1, 1000, whole=True)]
_ASCENDING = AfterValidator(lambda values: tuple(sorted(set(values))))
Values = Annotated[tuple[T, ...], Field(min_length=1), _ASCENDING, must_be("a list of numbers, such as [1]")]
Choices = Annotated[list[Any], Field(min_length=1), must_be("a list of values, such as [1, 10]")]


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """In the order given, the last setting changing fastest. An empty grid has one, which sets nothing."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def with_settings(params: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A candidate's params, with settings that have no column of their own in the results."""
    texts = [params.get("settings"), *(f"{name}={_spelt(value)}" for name, value in settings.items())]
    return params | {"settings": ", ".join(filter(None, texts))} if settings else params


def _spelt(value: Any) -> Any:
    return getattr(value, "__name__", value)  # a function's repr has its address, which would change every key


@validated
class Grid:
    C: Values[Annotated[float, number(1e-12, 1e12)]] = (0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0)
    lam: Values[Annotated[float, number(0, 1)]] = tuple(k / 10 for k in range(11))
    gamma: Values[Annotated[float, number(0, 1e12)]] = tuple(2.0**k for k in range(-2, 5))
    depth: Values[Depth] | None = None  # if given, the learners validate it too

    def candidates(self, learner: Learner, lams: Sequence[Any] | None = None) -> list[Candidate]:
        """The simplest first: the least depth, then the greatest λ, which regularises most."""
        lams = sorted(set(lams or self.lam), reverse=True)
        settings = [{"lam": lam} for lam in lams] if "lam" in learner.get_params() else [{}]
        return [
            Candidate(({"depth": depth} if depth else {}) | values, learner.replace(**values), depth)
            for depth in self.depth or [None]
            for values in settings
        ]
