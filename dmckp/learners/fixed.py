"""Weights that are given."""

from dataclasses import dataclass

import numpy as np

from dmckp.errors import InputError
from dmckp.learners.learner import ANY_TASK, Learned, Learner
from dmckp.settings.validation import Numbers
from dmckp.stack import KernelStack

CUT_SHORT = "some fixed weights lie beyond the last kernel"


@dataclass
class Fixed(Learner):
    """A kernel of your choosing, such as `theory.degree_weights(theory.rbf(1.0))`.

    Parameters
    ----------
    weights : of the kernels in their order; they are scaled to sum 1. Kernels beyond the list get 0, and so
        does the identity. Weights beyond the kernels are dropped, and flagged if they matter.
    """

    kind = "fixed"
    tasks = ANY_TASK
    weights: Numbers = (1.0,)

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        given, stored = np.asarray(self.weights, np.float64), stack.depth
        weights = np.pad(given[:stored], (0, stack.count))[: stack.count]
        if not weights.any():
            raise InputError(f"The first {stored} fixed weights are all 0. Raise max_degree, or give other weights.")
        return Learned(weights / weights.sum(), flag=CUT_SHORT if weights.sum() < 0.999 * given.sum() else None)
