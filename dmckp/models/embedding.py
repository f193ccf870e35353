"""Kernels as pictures of the samples: how alike the views are, their consensus, and principal components."""

import numpy as np
import scipy

from dmckp.stack import KernelStack, Resources
from dmckp.views.table_kernels import TableKernels


def view_planes(kernels: TableKernels) -> np.ndarray:
    """(views, rows, rows): the mean of each one's kernels, centred."""
    stacks = (KernelStack([source]) for source in kernels.stack(Resources(0)).sources)
    return centred(np.array([each.block(np.full(each.count, 1 / each.count)) for each in stacks]))


def centred(planes: np.ndarray) -> np.ndarray:
    planes = planes - planes.mean(axis=-1, keepdims=True)
    return planes - planes.mean(axis=-2, keepdims=True)


def similarities(planes: np.ndarray, without_diagonals: bool = False) -> np.ndarray:
    """The cosines between centred kernels: Escoufier's RV coefficients.

    With their diagonals, any two views of many columns look alike (Smilde and others, 2009).
    """
    flat = (planes * (1 - without_diagonals * np.eye(planes.shape[-1]))).reshape(len(planes), -1)
    flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-300)
    return flat @ flat.T


def consensus(planes: np.ndarray) -> np.ndarray:
    """The similarities' leading eigenvector, scaled to sum 1: STATIS-UMKL (Mariette and Villa-Vialaneix, 2018)."""
    leading = np.abs(np.linalg.eigh(similarities(planes))[1][:, -1])
    return leading / leading.sum()


def components(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' places on the first two principal components, and those components' shares of the variance."""
    kernel = centred(kernel)
    values, vectors = scipy.linalg.eigh(kernel, subset_by_index=[len(kernel) - 2, len(kernel) - 1])
    values = np.maximum(values[::-1], 0)
    return vectors[:, ::-1] * np.sqrt(values), values / max(kernel.trace(), 1e-300)
