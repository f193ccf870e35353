"""A learner of one's own. study.toml, beside this file, tunes it and compares it with others."""

from dataclasses import dataclass

import numpy as np

from dmckp import KernelStack, Learner


@dataclass
class ByCentroids(Learner):
    """Weigh each kernel by the squared distance that it puts between the classes' centroids, to a power."""

    kind = "by-centroids"
    power: float = 1.0

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> np.ndarray:
        v = np.where(y > 0, 1 / np.sum(y > 0), -1 / np.sum(y < 0))
        distances = np.maximum(stack.forms(v), 0)
        return distances**self.power
