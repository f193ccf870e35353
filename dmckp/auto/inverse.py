"""The inverse of a covariance, of which only the lower triangle is ever filled."""

import numpy as np
import scipy


def cholesky(lower: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The upper factor of lower + diag(noise). Where rounding leaves that indefinite, the noise is raised."""
    for jitter in [0.0, *10.0 ** np.arange(-12, 1, 2)]:
        matrix = lower.copy()
        matrix.flat[:: len(lower) + 1] += noise + jitter * lower.diagonal().max()
        factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
        if not failed:
            break
    return factor


class Inverse:
    def __init__(self, lower: np.ndarray, noise: np.ndarray) -> None:
        """Of lower + diag(noise)."""
        factor = cholesky(lower, noise)
        self.log_det = 2 * np.log(factor.diagonal()).sum()
        self.lower = scipy.linalg.lapack.dpotri(factor, overwrite_c=True)[0].T
        self.diagonal = self.lower.diagonal().copy()

    @property
    def whole(self) -> np.ndarray:
        return self.lower + np.tril(self.lower, -1).T

    def times(self, columns: np.ndarray) -> np.ndarray:
        if columns.shape[1] <= 2:  # the routine for matrices first copies all of this one
            return np.column_stack([scipy.linalg.blas.dsymv(1.0, self.lower.T, column) for column in columns.T])
        return scipy.linalg.blas.dsymm(1.0, self.lower.T, columns)

    def held_out(self, alpha: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's error, and its variance, were it or its whole group left out of the fit.

        That needs no refit (Rasmussen and Williams, 2006, section 5.4.2).
        """
        errors, variances = alpha / self.diagonal[:, None], 1 / self.diagonal
        for group in () if groups is None else np.unique(groups):
            rows = np.flatnonzero(groups == group)
            own = Inverse(self.lower[np.ix_(rows, rows)], np.zeros(len(rows)))
            errors[rows], variances[rows] = own.times(alpha[rows]), own.diagonal
        return errors, variances
