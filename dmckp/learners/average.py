"""The baseline that learns nothing."""

from dataclasses import dataclass

import numpy as np

from dmckp.learners.learner import Learned, Learner, Memo, uniform
from dmckp.stack import KernelStack


@dataclass
class Average(Learner):
    """The mean of the kernels."""

    kind = "average"

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: Memo) -> Learned:
        return Learned(uniform(stack.count))
