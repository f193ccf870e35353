"""What a machine is: the final model on a learned kernel."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dmckp.learners import Learned, Learner
from dmckp.stack import KernelStack


@dataclass
class Path:
    """One subproblem along a grid. Each solve starts from its neighbours'."""

    y: np.ndarray
    Cs: Sequence[Any]  # ascending
    row_weights: np.ndarray | None = None
    is_one_solve: bool = False
    memo: dict[str, Any] = field(default_factory=dict)  # the learner's own
    start: Any = None  # the machine's own


class Solved(NamedTuple):
    """Machines that share their kernel weights: at one C, or at all of them."""

    span: slice  # of the Cs
    learned: Learned
    coefficients: np.ndarray  # (Cs, rows)
    biases: np.ndarray
    estimates: dict[str, float] = {}  # noqa: RUF012 (what else was fitted; never written to)


class Machine(ABC):
    kind: ClassVar[str]
    uses_C: ClassVar[bool] = True
    is_sparse: ClassVar[bool] = True  # whether a model can forget the rows that have no coefficient

    @abstractmethod
    def solve(self, stack: KernelStack, learner: Learner, path: Path) -> Iterator[Solved]: ...
