"""Kernel weights by the marginal likelihood of a Gaussian process."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dmckp.learners.learner import ANY_TASK, Learned, Learner, in_proportion, stratified
from dmckp.learners.newton import Subset, minimise
from dmckp.settings.validation import number
from dmckp.stack import KernelStack

RIDGES = np.array([1e-9, 1e9])  # the bounds of a learned ridge, over the mean diagonal
_LEAST_HEIGHT = 1e-100  # stands for a mean diagonal of 0


@dataclass
class Evidence(Learner):
    """Weigh the kernels so that a Gaussian process finds the target likeliest. There is nothing to tune.

    It minimises ½ yᵀK⁻¹y + ½ log det K over K = Σ_r θ_r K_r + θ_noise I + θ_bias 11ᵀ, with all θ ≥ 0
    (Rasmussen and Williams, 2006, section 5.4). For classes y is ±1, and the noise is the identity's weight, if the
    family has one. For numbers the noise gives the ridge.
    Time is cubic in the rows, so beyond `max_rows` the likelihood is that of disjoint, stratified subsets.

    Parameters
    ----------
    max_rows
        In one subset.
    subsets
        How many at most.
    seed
        Of the subsets.
    """

    kind = "evidence"
    tasks = ANY_TASK
    max_rows: Annotated[int, number(10, whole=True)] = 2000
    subsets: Annotated[int, number(1, whole=True)] = 3
    seed: Annotated[int, number(0, whole=True)] = 0

    def seconds(self, rows: float) -> float:
        count = max(math.ceil(rows / self.max_rows), 1)
        return min(count, self.subsets) * (0.005 + 3e-10 * (rows / count) ** 3)

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        stored = stack.depth
        subsets, heights = self._subsets(stack.select(range(stored)), y, np.ones(len(y)))
        theta, value, converged = minimise(subsets, np.eye(stored + 2), np.append(0.5 / stored / heights, [0.5, 0.1]))
        # Noise alone is no kernel: it would give every new row the same score.
        return in_proportion(theta[: stack.count] * theta[:stored].any(), converged, value)

    def regress(self, stack: KernelStack, y: np.ndarray, ridge: float | None, row_weights: np.ndarray) -> Learned:
        return self._mixture(stack, np.eye(stack.count), y, ridge, row_weights)

    def likeliest_ridge(self, stack: KernelStack, weights: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> float:
        """For kernel weights that another learner found."""
        return self._mixture(stack, weights[:, None], y, None, row_weights).ridge or 1.0

    def _mixture(
        self, stack: KernelStack, mixes: np.ndarray, y: np.ndarray, ridge: float | None, row_weights: np.ndarray
    ) -> Learned:
        """The likeliest sum of the columns of `mixes`, each some kernel weights. y is centred, so there is no bias."""
        unit = row_weights.mean()
        subsets, heights = self._subsets(stack, y, unit / row_weights)
        if (is_nonzero := heights @ mixes > 2 * _LEAST_HEIGHT).any():  # any weight is as likely for a kernel of zeros
            mixes = mixes[:, is_nonzero]
        basis, start = np.pad(mixes, ((0, 2), (0, 1))), np.append(0.5 / mixes.shape[1] / (heights @ mixes), 0.5)
        basis[-2, -1] = 1
        if ridge is not None:  # the noise then grows with the kernels
            basis, start = basis[:, :-1] + ridge / unit * basis[:, -1:], start[:-1]
        theta, value, converged = minimise(subsets, basis, start)
        learned = in_proportion(theta[:-2], converged, value)
        ratio = theta[-2] / max(theta[:-2].sum(), 1e-200)
        return learned._replace(ridge=unit * np.clip(ratio, *(RIDGES * (heights @ learned.weights))))

    def _subsets(self, stack: KernelStack, y: np.ndarray, noise: np.ndarray) -> tuple[list[Subset], np.ndarray]:
        """The blocks, and each kernel's mean diagonal."""
        parts = stratified(y, math.ceil(len(y) / self.max_rows), self.seed)[: self.subsets]
        subsets = [Subset(stack.restrict(rows), y[rows], noise[rows]) for rows in parts]
        return subsets, np.maximum(subsets[0].stack.diagonals().mean(axis=1), _LEAST_HEIGHT)
