"""The spectrum kernel for strings."""

from dataclasses import dataclass

import numpy as np

from dmckp.kernels.dots import shared_keys
from dmckp.kernels.family import Degree, DirectFamily, TextFamily
from dmckp.kernels.features import Features


@dataclass
class Spectrum(DirectFamily, TextFamily):
    """The cosine between two strings' counts of substrings of length d = 1, 2, ... (Leslie, Eskin and Noble, 2002).

    It reads one column of text. A missing value is the empty string.

    Parameters
    ----------
    max_degree
        The greatest length.
    identity
        Add the identity kernel.
    """

    kind = "spectrum"
    max_degree: Degree = 5
    identity: bool = False

    def between(self, r: int, left: Features, right: Features) -> np.ndarray:
        return shared_keys(_substrings(left, r + 1), _substrings(right, r + 1), (len(left), len(right)))


def _substrings(strings: Features, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The row of each substring, and its letters as one sortable key."""
    letters, ends = strings.matrix.data.astype(np.uint32), strings.matrix.indptr[1:]
    rows = np.repeat(np.arange(len(strings)), np.diff(strings.matrix.indptr))
    starts = np.flatnonzero(np.arange(len(letters)) + length <= ends[rows])
    return rows[starts], letters[starts[:, None] + np.arange(length)].view(f"S{4 * length}").ravel()
