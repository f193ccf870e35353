"""The margin as a function of the kernel weights, for the learners that descend along it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dmckp.settings.validation import number
from dmckp.solver import hard_margin
from dmckp.stack import KernelStack

Ridge = Annotated[float, number(1e-10, 1e3)]


@dataclass
class Margins:
    """ρ²(μ) for the kernels K_r + ridges[r]·I. Each solve starts from the last one."""

    stack: KernelStack
    y: np.ndarray
    ridges: np.ndarray
    gap: float
    memo: dict
    converged: bool = True

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """ρ², and its gradient: the squared distance between the nearest points under each kernel."""
        kernel = self.stack.combined(weights)
        margin = hard_margin(kernel, self.y, weights @ self.ridges, self.memo.get("margin"), self.gap)
        self.converged &= margin.converged
        v = self.memo["margin"] = margin.coefficients
        distances = self.stack.forms(v) + self.ridges * (v @ v)
        return max(weights @ distances, 1e-150), distances


def ridges_for(stack: KernelStack, share: float) -> np.ndarray:
    """A share of each kernel's mean diagonal."""
    return share * np.maximum(stack.diagonals().mean(axis=1), 1e-30)
