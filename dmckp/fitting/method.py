"""What a method is, and what it gives on one fold."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from dmckp.fitting.folds import Fold
from dmckp.fitting.problem import Problem
from dmckp.runtime.jobs import Steps
from dmckp.stack import Resources
from dmckp.tasks import Outputs, Task
from dmckp.tasks.calibration import Calibration
from dmckp.tasks.trained import Expansion


@dataclass
class Sweep:
    """A method's candidates, trained on one fold and applied to its held-out rows."""

    outputs: Outputs  # over (candidates, Cs, held-out rows)
    converged: np.ndarray  # (candidates, Cs)
    flags: set[str] = field(default_factory=set)
    machines: list[Expansion] = field(default_factory=list)  # each subproblem's, at the last candidate and C
    kernel_names: list[str] = field(default_factory=list)
    calibration: Calibration | None = None
    trained: Any = None  # of a method whose model is more than its machines

    @classmethod
    def joined(cls, task: Task, parts: Sequence[Self]) -> Self:
        """Those of different subproblems, as one. The parts are left as they are."""
        converged = np.all([part.converged for part in parts], axis=0)
        whole = cls(task.outputs(), converged, kernel_names=parts[0].kernel_names, trained=parts[0].trained)
        for part in parts:
            whole.outputs.merge(part.outputs)
            whole.flags |= part.flags
            whole.machines += part.machines
        return whole


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A way to train on a fold. It is light, and travels with each task."""

    task: Task

    @property
    def has_probabilities(self) -> bool:
        return False

    @abstractmethod
    def sweep(self, fold: Fold, problem: Problem, resources: Resources) -> Sweep: ...

    @abstractmethod
    def seconds(self, train: int, held_out: int) -> float:
        """A rough time; of a grid, for one candidate, at all Cs, on one subproblem."""

    def plane_bytes(self, problem: Problem, train: int) -> int:
        """About what one subproblem needs to hold its kernels in memory."""
        return 0


@dataclass(frozen=True, eq=False)
class GridMethod(Method):
    """One with candidates to choose from. A copy with fewer candidates or subproblems is the work of one task."""

    candidates: Sequence[Any]  # the simplest first, each with the `params` that results name it by
    Cs: Sequence[Any] = (None,)  # ascending
    subproblems: Sequence[Any] = (None,)
    is_validated: bool = True  # not so a lone candidate that tunes itself

    def batches(self) -> list[range]:
        """Runs of the candidates that one sweep can take together."""
        return [range(len(self.candidates))]

    def only(self, candidates: Sequence[int]) -> Self:
        return replace(self, candidates=[self.candidates[k] for k in candidates])

    def shortlist(self, problem: Problem, final: Fold, key: str) -> Steps:
        """The method with the candidates that are worth validating; and notes on how they were picked."""
        yield from ()
        return self, {}

    def expected(self) -> Self:
        """A stand-in for that shortlist, for estimates."""
        return self
