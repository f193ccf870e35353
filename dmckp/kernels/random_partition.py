"""The conjunctions of a conjunctive family, dealt at random into as many kernels."""

from dataclasses import dataclass

import numpy as np

from dmckp.errors import InputError
from dmckp.kernels.dots import shared_keys
from dmckp.kernels.family import BinaryFamily, DirectFamily
from dmckp.kernels.features import Features

MOST_COLUMNS = 64  # a conjunction is the 64-bit mask of its conditions
MOST_ONES = 14  # a row satisfies 2^ones conjunctions


@dataclass
class RandomPartition(DirectFamily, BinaryFamily):
    """Kernels that share out the conjunctions of degree 1..max_degree: a seeded hash gives each to one of them.

    So the kernels' unnormalised sum is that of `Conjunctive`'s, and only the arrangement differs: the control
    of Lauriola, Polato and Aiolli (2020, section 5.6).
    """

    kind = "dealt"
    max_degree: int = 2
    seed: int = 0
    identity: bool = True
    encoding: str = "auto"
    bins: int = 8

    @property
    def names(self) -> list[str]:
        return [f"share {r + 1}" for r in range(self.max_degree)]

    def between(self, r: int, left: Features, right: Features) -> np.ndarray:
        return shared_keys(self._share(r, left), self._share(r, right), (len(left), len(right)))

    def _share(self, r: int, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Kernel r's conjunctions that the rows satisfy: the row and the mask of each."""
        if not features.binary:
            raise InputError("Only conjunctive kernels can be dealt. Use the method on categorical data.")
        bits, ones = features.matrix, np.diff(features.matrix.indptr)
        if bits.shape[1] > MOST_COLUMNS or ones.max() > MOST_ONES:
            raise InputError(
                f"Listing conjunctions is for up to {MOST_COLUMNS} bits and {MOST_ONES} ones in a row, but these "
                f"rows have {bits.shape[1]} and {ones.max()}. Use fewer columns."
            )
        masks, degrees = np.zeros((len(ones), 1), np.uint64), np.zeros(1, int)
        exists = np.ones(masks.shape, bool)
        for k in range(ones.max()):  # each conjunction so far, without and with the row's k-th condition
            column = bits.indices[np.minimum(bits.indptr[:-1] + k, bits.nnz - 1)].astype(np.uint64)
            grows = degrees < self.max_degree
            masks = np.hstack([masks, masks[:, grows] | np.uint64(1) << column[:, None]])
            exists = np.hstack([exists, exists[:, grows] & (k < ones)[:, None]])
            degrees = np.append(degrees, degrees[grows] + 1)
        dealt = _mixed(masks ^ _mixed(np.array([self.seed], np.uint64))) % np.uint64(self.max_degree)
        rows, which = np.nonzero(exists & (degrees > 0) & (dealt == r))
        return rows, masks[rows, which]


def _mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014): every bit of the key stirs every bit of the result."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
