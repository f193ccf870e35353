"""The Tanimoto kernel."""

from dataclasses import dataclass

import numpy as np

from dmckp.kernels.family import BinaryFamily


@dataclass
class Tanimoto(BinaryFamily):
    """The shared ones of two rows over the ones that either has, s / (a + b − s), to the powers 1..max_degree.

    The parameters are those of `Conjunctive`.
    """

    kind = "tanimoto"
    max_degree: int = 1
    identity: bool = False
    encoding: str = "auto"
    bins: int = 8

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (s / np.maximum(a + b - s, 1)) ** (r + 1)
