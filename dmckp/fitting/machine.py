"""The final classifier on a learned kernel: an SVM, or KOMD."""

import numpy as np

from dmckp.errors import InputError
from dmckp.solver import Kernel, Solution, hard_margin
from dmckp.solver.program import CAPPED, OPTIMAL
from dmckp.stack import KernelStack

MACHINES = ("svm", "komd")


def komd_path(
    stack: KernelStack,
    weights: np.ndarray,
    kernel: Kernel,
    y: np.ndarray,
    costs: np.ndarray,
    row_weights: np.ndarray | None,
) -> Solution:
    """KOMD with λ = 1/(1 + C), for each C (Aiolli, Da San Martino and Sperduti, 2008).

    The threshold lies midway between the two classes' nearest points, which are made to score ±1.
    """
    if row_weights is not None and np.ptp(row_weights) > 0:
        raise InputError('KOMD gives both classes equal weight, and takes no other. Use machine="svm" with weights.')
    margins, start = [], None
    for cost in costs:
        margins.append(hard_margin(kernel, y, 1 / cost, start))
        start = margins[-1].coefficients
    v = np.array([margin.coefficients for margin in margins])
    scores = stack.product(weights, v)
    distances, middles = (v * scores).sum(axis=1), (np.abs(v) * scores).sum(axis=1) / 2
    stretch = 2 / np.where(distances > 1e-14 * kernel.diagonal.max(), distances, 2.0)
    statuses = np.array([OPTIMAL if margin.converged else CAPPED for margin in margins])
    return Solution(stretch[:, None] * v, -stretch * middles, distances, statuses)
