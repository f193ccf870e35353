"""The task of predicting numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from dmckp.errors import InputError
from dmckp.stack import KernelStack
from dmckp.tasks.machine import Machine
from dmckp.tasks.ridge import Ridge
from dmckp.tasks.task import Metric, Task, check_present

LARGEST_VALUE = 1e150  # its square is finite


class Target(NamedTuple):
    """One column of numbers."""

    column: int

    def members(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rows

    def target(self, labels: np.ndarray) -> np.ndarray:
        return labels if labels.ndim == 1 else labels[:, self.column]


@dataclass
class Estimates:
    """The predicted numbers of each target."""

    columns: dict[int, np.ndarray] = field(default_factory=dict)

    def add(self, subproblem: Target, products: np.ndarray, biases: np.ndarray) -> None:
        self.columns[subproblem.column] = products + biases[..., None]

    def gauge(self, across: KernelStack, weights: np.ndarray) -> None:
        """No metric of numbers turns on differences within the solver's tolerance."""

    def merge(self, other: "Estimates") -> None:
        self.columns |= other.columns

    def predictions(self) -> np.ndarray:
        """Several targets are on a last axis."""
        columns = [self.columns[k] for k in range(len(self.columns))]
        return columns[0] if len(columns) == 1 else np.stack(columns, axis=-1)

    def scores(self) -> None:
        return None


def r2(estimates: Estimates, labels: np.ndarray) -> np.ndarray:
    return 1 - rmse(estimates, labels) ** 2 / (labels.var() if np.ptp(labels) else np.nan)


def rmse(estimates: Estimates, labels: np.ndarray) -> np.ndarray:
    return np.sqrt(((estimates.predictions() - labels) ** 2).mean(axis=-1))


def mae(estimates: Estimates, labels: np.ndarray) -> np.ndarray:
    return np.abs(estimates.predictions() - labels).mean(axis=-1)


def _caveats_of_r2(_: Estimates, labels: np.ndarray) -> list[str]:
    return [] if np.ptp(labels) else ["the test rows have one value"]


@dataclass(frozen=True, eq=False)
class Regression(Task):
    """Each target has its own kernel weights and ridge."""

    kind = "regression"
    metrics: ClassVar[dict[str, Metric]] = {
        "r2": Metric(r2, is_share=False, flags=_caveats_of_r2),
        "rmse": Metric(rmse, -1, is_share=False),
        "mae": Metric(mae, -1, is_share=False),
    }
    machines: ClassVar[dict[str, Machine]] = {"ridge": Ridge()}
    subproblem = Target
    merges_repeats = True  # exact copies would persuade the likelihood that there is no noise
    classes = np.empty(0, object)
    shape: tuple[int, ...] = ()  # of one row's target

    @property
    def width(self) -> int:
        return self.shape[0] if self.shape else 1

    @classmethod
    def encode(cls, values: np.ndarray, name: str = "The target") -> tuple[Self, np.ndarray]:
        if values.ndim not in (1, 2) or not values.size or values.dtype.kind in "cmM":
            raise InputError(f"{name} must be a column of real numbers, or several, not {values.dtype} {values.shape}.")
        table = values.reshape(len(values), -1)
        numbers = pd.to_numeric(pd.Series(table.ravel()), errors="coerce").to_numpy(float, na_value=np.nan)
        numbers = numbers.reshape(table.shape)
        if (words := np.argwhere(np.isnan(numbers) & ~pd.isna(table))).size:
            row, column = words[0]
            raise InputError(
                f"{name} has {str(table[row, column])!r} in row {row + 1}, which is not a number. Regression needs "
                "numbers: correct it, or classify."
            )
        check_present(~(np.abs(numbers) <= LARGEST_VALUE).all(axis=1), name)
        return cls(values.shape[1:]), numbers.reshape(values.shape).copy()

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return labels.reshape(-1, *self.shape)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return np.zeros(len(labels), np.int64)

    def decompositions(self, asked: list[str]) -> list[str]:
        return [self.kind]

    def subproblems(self, decomposition: str) -> list[Target]:
        return [Target(column) for column in range(self.width)]

    def name_of(self, subproblem: Target) -> dict[str, str]:
        return {"target": str(subproblem.column)}

    def outputs(self, with_margins: bool = False) -> Estimates:
        return Estimates()

    def constant(self, labels: np.ndarray, rows: int) -> Estimates:
        return Estimates({0: np.full((1, 1, rows), labels.mean())})

    def outputs_of(self, estimators: Sequence[Any], features: Any) -> Estimates:
        return Estimates({0: np.array([[np.ravel(each.predict(features))] for each in estimators], float)})

    def outputs_from(self, values: np.ndarray) -> Estimates:
        return Estimates({0: values[None, None, :, 0]})

    def describe(self) -> dict[str, Any]:
        return {"target_shape": self.shape}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(tuple(description.get("target_shape", ())))
