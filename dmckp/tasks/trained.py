"""The trained machines of a model, one for each subproblem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from dmckp.stack import KernelStack
from dmckp.tasks.task import Task

_ARRAYS = ("weights", "support", "biases")
_SPARSE_PARTS = ("data", "indices", "indptr")


class Expansion(NamedTuple):
    """One machine: bias + Σ_i coefficients_i Σ_r weights_r k_r(rows_i, ·)."""

    subproblem: Any
    weights: np.ndarray
    rows: np.ndarray
    coefficients: np.ndarray
    bias: float
    estimates: dict[str, float]


@dataclass
class Trained:
    subproblems: list[Any]
    kernel_names: list[str]
    weights: np.ndarray  # (subproblems, kernels)
    support: np.ndarray  # the training rows that any machine needs
    coefficients: sparse.csr_array  # (subproblems, support); a pair of classes needs few of all support vectors
    biases: np.ndarray
    converged: bool
    flags: list[str]
    estimates: Sequence[dict[str, float]] = ()

    @classmethod
    def of(cls, machines: Sequence[Expansion], kernel_names: list[str], converged: bool, flags: list[str]) -> Self:
        subproblems, weights, rows, values, biases, estimates = zip(*machines, strict=True)
        support, positions = np.unique(np.concatenate(rows), return_inverse=True)
        entries = np.concatenate(values), positions, np.cumsum([0, *map(len, rows)])
        coefficients = sparse.csr_array(entries, (len(machines), len(support)))
        arrays = np.array(weights), support, coefficients, np.array(biases)
        return cls(list(subproblems), kernel_names, *arrays, converged, flags, estimates)

    def coefficients_of(self, machine: int) -> np.ndarray:
        own, line = slice(*self.coefficients.indptr[machine : machine + 2]), np.zeros(len(self.support))
        line[self.coefficients.indices[own]] = self.coefficients.data[own]
        return line

    def products(self, across: KernelStack) -> Iterator[np.ndarray]:
        """Each machine's scores before the bias, from a stack of the support against new rows."""
        return (across.product(weights, self.coefficients_of(k)[None])[0] for k, weights in enumerate(self.weights))

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        described = {name: getattr(self, name) for name in ("kernel_names", "converged", "flags")}
        described |= {"estimates": self.estimates} if any(self.estimates) else {}
        arrays = {f"coefficients.{name}": getattr(self.coefficients, name) for name in _SPARSE_PARTS}
        return described | {"tasks": self.subproblems}, arrays | {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_description(cls, task: Task, described: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        subproblems = [task.subproblem(*each) for each in described.pop("tasks")]
        stored: Any = arrays.get("coefficients")  # version 1 holds them dense
        stored = tuple(arrays[f"coefficients.{name}"] for name in _SPARSE_PARTS) if stored is None else stored
        coefficients = sparse.csr_array(stored, (len(subproblems), len(arrays["support"])))
        coefficients.check_format()
        described |= {name: arrays[name] for name in _ARRAYS}
        return cls(subproblems, coefficients=coefficients, **described)
