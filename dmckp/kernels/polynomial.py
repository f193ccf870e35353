"""Normalised homogeneous polynomial kernels."""

from dataclasses import dataclass

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf, plain
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.arrays import inverse_root
from dmckp.kernels.family import Degree, RealFamily
from dmckp.kernels.gram import POWERS, WeightedSum
from dmckp.kernels.tile import CompactTile, Tile
from dmckp.settings.validation import Flag


@dataclass
class Polynomial(RealFamily):
    """Powers of the cosine between two rows: k_d(x, z) = (⟨x, z⟩ / (‖x‖ ‖z‖))^d, for d = 1, 2, ...

    Their non-negative sums include every dot-product kernel (Lauriola, Donini and Aiolli, 2017).

    Parameters
    ----------
    max_degree
        The greatest degree.
    scaling
        Of each numeric column: None, "unit" ([0, 1]), "symmetric" ([−1, 1]) or "standard".
    keep_length
        Append a constant to each row, so that the cosine still sees the row's length. By default this is done unless
        `scaling` is None.
    identity
        Add the identity kernel.
    """

    kind = "polynomial"
    normalises = True
    max_degree: Degree = 10
    scaling: str | None = "standard"
    keep_length: Flag | None = None
    identity: bool = False

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (s * inverse_root(a) * inverse_root(b)) ** (r + 1)

    def is_compact(self, norms: np.ndarray) -> bool:
        return bool(((norms == 0) | (norms == 1)).all())

    def tile(self, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
        cosines = dot if self.is_compact(np.concatenate([a, b])) else self.plane(0, dot, a[:, None], b)
        return PowerTile(plain(cosines), self.max_degree)


class PowerTile(CompactTile):
    def __init__(self, cosines: np.ndarray, count: int) -> None:
        super().__init__(cosines.shape, count)
        self.cosines = cosines

    def gram(self, weights: np.ndarray) -> WeightedSum:
        top = weights.nonzero()[0][-1] + 1 if weights.any() else 0
        coefficients = np.zeros(top + 1)
        coefficients[1:] = weights[:top]
        return WeightedSum(POWERS, self.cosines, table=coefficients)

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        sums = np.zeros(count + 3)
        _power_sums(self.cosines, plain(u), plain(v), u is v, sums)
        return sums[:count]

    def contract(self, matrix: np.ndarray) -> np.ndarray:
        sums = np.zeros(self.count + 3)
        _contracted_powers(self.cosines, plain(matrix), sums)
        return sums[: self.count]


@compiled
def _power_sums(cosines: np.ndarray, u: np.ndarray, v: np.ndarray, symmetric: bool, sums: np.ndarray) -> None:
    """Σ_ij u_i v_j cosines_ij^d for d = 1, 2, ..., by running powers over batches of entries. `sums` has 3 to spare."""
    cols = np.flatnonzero(v)
    x, terms = np.empty(1024 + len(cols)), np.empty(1024 + len(cols))
    filled = 0
    for done, i in enumerate(np.flatnonzero(u)):
        heed_signals(done * len(cols), len(cols))
        scale = 2 * u[i] if symmetric else u[i]
        for j in cols[: done + 1] if symmetric else cols:
            x[filled], terms[filled] = cosines[i, j], scale * v[j]
            filled += 1
        if symmetric:
            terms[filled - 1] /= 2  # the diagonal has no mirror image
        if filled >= 1024:
            _add_powers(x[:filled], terms, sums)
            filled = 0
    _add_powers(x[:filled], terms, sums)


@compiled
def _contracted_powers(cosines: np.ndarray, matrix: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(matrix)):
        _add_powers(cosines[i], matrix[i].copy(), sums)


@compiled_leaf
def _add_powers(x: np.ndarray, terms: np.ndarray, sums: np.ndarray) -> None:
    for d in range(0, len(sums) - 3, 4):
        s1 = s2 = s3 = s4 = 0.0
        for j in range(len(x)):
            t1 = terms[j] * x[j]
            t2 = t1 * x[j]
            t3 = t2 * x[j]
            terms[j] = t3 * x[j]
            s1, s2, s3, s4 = s1 + t1, s2 + t2, s3 + t3, s4 + terms[j]
        sums[d], sums[d + 1], sums[d + 2], sums[d + 3] = (
            sums[d] + s1,
            sums[d + 1] + s2,
            sums[d + 2] + s3,
            sums[d + 3] + s4,
        )
