"""A small quadratic program over non-negative weights."""

import numpy as np
import scipy


def non_negative_minimum(matrix: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """min ½ xᵀMx + linearᵀx over x ≥ 0, as non-negative least squares. M is positive semi-definite.

    High degrees are nearly equal, so M is all but singular. Its least eigenvalues are raised, after scaling
    it to a unit diagonal.
    """
    diagonal = matrix.diagonal()
    scales = 1 / np.sqrt(np.maximum(diagonal, 1e-20 * diagonal.max() + 1e-300))
    values, vectors = np.linalg.eigh(matrix * np.outer(scales, scales))
    roots = np.sqrt(np.maximum(values, 1e-11))
    target = -(scales * linear) @ vectors / roots
    return scales * scipy.optimize.nnls(roots[:, None] * vectors.T, target, maxiter=100 * len(linear))[0]
