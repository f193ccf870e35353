"""EasyMKL."""

from dataclasses import dataclass

import numpy as np

from dmckp.learners.learner import OVERLAP, TINY_MARGIN, Learned, Learner, Memo, in_proportion, uniform
from dmckp.settings import check_number
from dmckp.solver import komd
from dmckp.stack import KernelStack

_TINY = 1e-7  # of the mean kernel's ρ²: below it, single precision would give other weights


@dataclass
class EasyMKL(Learner):
    """Weigh each kernel by the distance that it puts between the classes (Aiolli and Donini, 2015).

    v solves KOMD on the sum of the kernels, min over Γ of (1 − λ) vᵀ(Σ_r K_r)v + λ‖v‖², and μ_r ∝ vᵀK_r v.
    Where λ = 0 and the classes' hulls overlap, every distance is 0: the weights are then uniform, and flagged.

    Parameters
    ----------
    lam : λ, from 0 (the classes' nearest points count) to 1 (their centroids count).
    """

    kind = "easymkl"
    lam: float = 0.1

    def check(self) -> None:
        check_number("lam", self.lam, 0, 1)

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: Memo) -> Learned:
        margin = komd(stack.combined(np.ones(stack.count)), y, self.lam, memo.get("komd"))
        memo["komd"] = margin.coefficients
        if margin.squared == 0:
            return Learned(uniform(stack.count), margin.converged, OVERLAP)
        flag = TINY_MARGIN if margin.squared < _TINY * stack.count else None
        return in_proportion(stack.forms(margin.coefficients), margin.converged, flag)
