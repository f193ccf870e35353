"""What the families of graphs, sequences and trees share.

An object is encoded as a run of records of whole numbers, in which a label is its hash. So no vocabulary is fitted,
and a new object has the very kernel values that it would have had in training.
"""

import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from dmckp.kernels.family import DirectFamily
from dmckp.kernels.features import Features

Words = Mapping[int, str]  # labels, by their hashes


class Parts(NamedTuple):
    """Substructures, each with its weight in each machine."""

    level: str
    weights: np.ndarray  # (parts, machines)
    holders: Callable[[int], np.ndarray]  # the objects that have a part
    spelt: Callable[[int], str]


@dataclass
class StructureFamily(DirectFamily):
    """Levels that one pass computes together. Each is normalised, and is 0 for an object that has nothing there."""

    is_dear: ClassVar[bool] = False  # whether a stored value is read sooner than it is computed
    has_cube, first_degree = True, 0

    @property
    def takes_objects(self) -> bool:
        return True

    def resolved(self, features: Features) -> Self:
        self.own(features.take(np.arange(1)))  # compiles here, so that workers find the code on disk
        return self

    def levels(self, left: Features, right: Features) -> np.ndarray:
        """(levels, left, right), before they are normalised."""
        raise NotImplementedError

    def own(self, features: Features) -> np.ndarray:
        """(levels, objects): each against itself."""
        raise NotImplementedError

    def parts(self, support: Features, coefficients: np.ndarray, words: Words, of: Features) -> Iterator[Parts]:
        """Those that `of` has, under the machines Σ coefficients[level, i, machine] · levels(support_i, ·)."""
        raise NotImplementedError


@functools.lru_cache(1 << 16)
def hashed(label: str) -> int:
    """52 bits, which a float holds."""
    return int.from_bytes(hashlib.blake2b(label.encode(errors="surrogatepass"), digest_size=8).digest()) >> 12


def mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64 (Steele, Lea and Flood, 2014): sums of such keys tell multisets apart, but for one in 2⁶⁴."""
    keys = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)


def counted_parts(
    level: str,
    rows: np.ndarray,
    keys: np.ndarray,
    coefficients: np.ndarray,
    values: np.ndarray,
    spell: Callable[[int], str],
) -> Parts:
    """From occurrences: in the support, and in the objects after it, whose parts are wanted. `spell` takes one."""
    distinct, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    is_support = rows < len(coefficients)
    entries = values[is_support], (which[is_support], rows[is_support])
    counts = sparse.csr_array(entries, (len(distinct), len(coefficients)))
    wanted = np.unique(which[~is_support])
    counts = counts[wanted]
    return Parts(level, counts @ coefficients, lambda k: counts[[k]].indices, lambda k: spell(firsts[wanted[k]]))
