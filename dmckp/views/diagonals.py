"""k(z, z) of new rows, where only their kernel against the training rows is given, as by scikit-learn's splitters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg

from dmckp.io.matrices import rounding_of

MOST_LANDMARKS = 1000


@dataclass(frozen=True)
class Diagonal:
    """A kernel's constant diagonal, or else each row's squared length within the span of some training rows.

    The latter is all of its length if the kernel has a low rank, as a linear one has. Otherwise it is stretched by
    what a training row typically loses when it is left out of the span, and is only an estimate.
    """

    constant: float | None = None
    landmarks: Any = None
    factor: Any = None  # Cholesky's, of the kernel on the landmarks
    stretch: float = 1.0

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        diagonal, rounding = np.asarray(matrix.diagonal(), np.float64), rounding_of(matrix.dtype)
        if np.ptp(diagonal) <= rounding * diagonal.max():
            return cls(float(diagonal.mean()))
        rows = np.sort(np.random.default_rng(0).permutation(len(diagonal))[:MOST_LANDMARKS])
        least_pivot = 100 * np.finfo(np.result_type(matrix.dtype, np.float32)).eps * diagonal.max()
        sample = np.asarray(matrix[np.ix_(rows, rows)], np.float64)
        factor, order, rank, _ = linalg.lapack.dpstrf(sample, tol=least_pivot, lower=True)
        landmarks, factor = rows[order[:rank] - 1], np.tril(factor[:rank, :rank])
        if rank < 0.9 * len(rows):
            return cls(None, landmarks, factor)
        outside = 1 / (linalg.solve_triangular(factor, np.eye(rank), lower=True) ** 2).sum(axis=0)
        return cls(None, landmarks, factor, 1 / max(1 - float(np.median(outside / diagonal[landmarks])), 1e-6))

    @property
    def is_estimate(self) -> bool:
        return self.stretch != 1

    def of_rows(self, across: np.ndarray) -> np.ndarray:
        """From the kernel of (new rows, training rows)."""
        if self.constant is not None:
            return np.full(len(across), self.constant)
        values = np.asarray(across[:, self.landmarks], np.float64).T
        within = linalg.solve_triangular(self.factor, values, lower=True, check_finite=False)
        return self.stretch * (within**2).sum(axis=0)
