"""The baseline that learns nothing."""

from dataclasses import dataclass

import numpy as np

from dmckp.learners.learner import ANY_TASK, Learned, Learner, uniform
from dmckp.stack import KernelStack


@dataclass
class Average(Learner):
    """The mean of the kernels."""

    kind = "average"
    tasks = ANY_TASK

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned:
        return Learned(uniform(stack.count))
