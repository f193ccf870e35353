"""Solving (K + diag(noise)) v = b where K can be multiplied with, but not held."""

from collections.abc import Callable

import numpy as np
import scipy

TOLERANCE = 1e-9  # of the residual, relative to b
MOST_STEPS = 1000
MOST_RANK = 3000
_PIVOTS_AT_ONCE = 100


class LowRankPreconditioner:
    """The inverse of FᵀF + D, by Woodbury's identity. D holds the noise and the diagonal of K − FᵀF.

    F comes from randomly pivoted Cholesky (Díaz, Epperly, Frangella, Tropp and Webber, 2023), and grows until
    the rest of K is no greater than the noise, or until it fills `room` bytes.
    """

    def __init__(
        self, rows_of: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, noise: np.ndarray, room: int
    ) -> None:
        size, random = len(diagonal), np.random.default_rng(0)
        factor, rank = np.empty((int(np.clip(room // (8 * size), 1, min(size, MOST_RANK))), size)), 0
        rest = diagonal.copy()
        while rank < len(factor) and (rest / noise).sum() > 1 and rest.max() > 1e-10 * diagonal.max():
            chances = rest / noise
            pivots = np.unique(random.choice(size, min(_PIVOTS_AT_ONCE, len(factor) - rank), p=chances / chances.sum()))
            rows = rows_of(pivots) - factor[:rank, pivots].T @ factor[:rank]
            values, vectors = np.linalg.eigh(rows[:, pivots])
            kept = values > max(1e-8 * values[-1], 1e-13 * diagonal.max())
            if not kept.any():
                break
            new = factor[rank : rank + kept.sum()] = (vectors[:, kept] / np.sqrt(values[kept])).T @ rows
            rest, rank = np.maximum(rest - np.einsum("ki,ki->i", new, new), 0), rank + len(new)
        self.scales, self.factor = 1 / np.sqrt(noise + rest), factor[:rank]
        self.factor *= self.scales
        self.inner = np.linalg.cholesky(np.eye(rank) + self.factor @ self.factor.T)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        scaled = vectors * self.scales
        if len(self.factor):
            scaled -= scipy.linalg.cho_solve((self.inner, True), self.factor @ scaled.T).T @ self.factor
        return scaled * self.scales


def conjugate_gradients(
    product: Callable[[np.ndarray], np.ndarray], preconditioner: Callable[[np.ndarray], np.ndarray], b: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The solutions for (k, rows) right-hand sides, and whether all converged.

    SciPy's takes one at a time, but here a pass over the tiles costs the same for many.
    """
    solutions, residuals, directions = np.zeros(b.shape), b.copy(), np.zeros(b.shape)
    goals, sizes = TOLERANCE * np.linalg.norm(b, axis=1), np.ones(len(b))
    for _ in range(MOST_STEPS):
        if not (left := np.flatnonzero(np.linalg.norm(residuals, axis=1) > goals)).size:
            return solutions, True
        steepest = preconditioner(residuals[left])
        size = (steepest * residuals[left]).sum(axis=1)
        direction = directions[left] = steepest + (size / sizes[left])[:, None] * directions[left]
        pushed, sizes[left] = product(direction), size
        lengths = (size / (direction * pushed).sum(axis=1))[:, None]
        solutions[left] += lengths * direction
        residuals[left] -= lengths * pushed
    return solutions, False
