"""Two rules of thumb, which weigh each kernel by its own merit."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dmckp.learners.learner import ANY_TASK, Learned, Learner, in_proportion, stratified
from dmckp.learners.measures import Moments
from dmckp.settings.validation import number
from dmckp.solver import svm
from dmckp.stack import KernelStack


@dataclass
class ByAlignment(Learner):
    """μ_r ∝ ⟨K_r, yyᵀ⟩ / ‖K_r‖, each kernel's alignment with the labels (Qiu and Lane, 2008)."""

    kind = "by-alignment"
    tasks = ANY_TASK

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        return in_proportion(Moments.of(stack, y).alignments())


@dataclass
class ByAccuracy(Learner):
    """μ_r ∝ the cross-validated accuracy of an SVM on kernel r alone, less δ (Tanabe, Ho, Nguyen and Kawasaki, 2008).

    Parameters
    ----------
    delta
        δ. A kernel that is no more accurate gets no weight.
    folds
        Of the stratified cross-validation.
    seed
        Of the stratified cross-validation.
    """

    kind = "by-accuracy"
    uses_cost = True
    delta: Annotated[float, number(0, 1)] = 0.0
    folds: Annotated[int, number(2, whole=True)] = 3
    seed: Annotated[int, number(0, whole=True)] = 0

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        right, converged = np.zeros(stack.count), True
        for held_out in stratified(y, min(self.folds, len(y)), self.seed):
            train = np.setdiff1d(np.arange(len(y)), held_out)
            own, across = stack.restrict(train), stack.restrict(train, held_out)
            for r, weights in enumerate(np.eye(stack.count)):
                solution = svm(own.combined(weights), y[train], np.array([cost]))
                scores = across.product(weights, solution.coefficients)[0] + solution.biases[0]
                right[r] += np.sum((scores > 0) == (y[held_out] > 0))
                converged &= not solution.statuses.any()
        return in_proportion(right / len(y) - self.delta, converged)
