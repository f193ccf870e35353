"""EasyMKL."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dmckp.learners.learner import NO_SIGNAL, OVERLAP, TINY_MARGIN, Learned, Learner, uniform
from dmckp.settings.validation import number
from dmckp.solver import komd
from dmckp.solver.problems import ZERO_MARGIN
from dmckp.stack import KernelStack

_TINY = 1e-7  # of the mean diagonal: at a smaller ρ², single precision would give other weights


@dataclass
class EasyMKL(Learner):
    """Weigh each kernel by the distance that it puts between the classes (Aiolli and Donini, 2015).

    v solves KOMD on the sum of the kernels, min over Γ of (1 − λ) vᵀ(Σ_r K_r)v + λ‖v‖², and μ_r ∝ vᵀK_r v.
    Where λ = 0 and the classes' hulls overlap, every distance is 0: the weights are then uniform, and flagged.

    Parameters
    ----------
    lam
        λ, from 0 (the classes' nearest points count) to 1 (their centroids count).
    """

    kind = "easymkl"
    lam: Annotated[float, number(0, 1)] = 0.1

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        if memo.get("summed") != stack.names:  # every λ has the same sum
            memo.update(summed=stack.names, total=stack.combined(np.ones(stack.count)))
        total = memo["total"]
        margin = komd(total, y, self.lam, memo.get("komd"))
        v = memo["komd"] = margin.coefficients
        if margin.squared == 0:
            return Learned(uniform(stack.count), margin.converged, OVERLAP, nearest=v)
        distances = np.maximum(stack.forms(v), 0)
        distance, height = distances.sum(), total.diagonal.sum() / len(y)
        if not distance > ZERO_MARGIN * height / 10:  # rounding noise is no reason to prefer a kernel
            return Learned(uniform(stack.count), margin.converged, NO_SIGNAL, nearest=v)
        flag = TINY_MARGIN if distance < _TINY * height else None
        return Learned(distances / distance, margin.converged, flag, nearest=v)
