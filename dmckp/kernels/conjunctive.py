"""Normalised monotone conjunctive kernels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf, plain
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.arrays import inverse_root
from dmckp.kernels.family import MOST_DEGREES, BinaryFamily
from dmckp.kernels.features import Features
from dmckp.kernels.tile import Tile
from dmckp.kernels.triples import UnevenTile


@dataclass
class Conjunctive(BinaryFamily):
    """Kernels that count the AND-rules of d conditions that two rows both satisfy, for d = 1, 2, ...

    k_d(x, z) = C(s, d) / √(C(a, d) C(b, d)), with s = ⟨x, z⟩ and a and b the rows' numbers of ones; it is 0
    where a row has fewer than d ones (Lauriola, Polato and Aiolli, 2020). It is computed as the product of
    (s − t) / √((a − t)(b − t)) over t < d, because the binomials overflow on wide data.

    Parameters
    ----------
    max_degree
        The greatest degree; by default the greatest number of ones in a row.
    identity
        Add the identity kernel, which lets equal rows have different labels.
    encoding
        "onehot" gives each value of each column a bit; "bits" takes 0/1 columns as they are; "auto" is "bits" if every
        column is numeric and 0/1, else "onehot".
    bins
        A numeric column with more distinct values than this is cut at its quantiles.
    """

    kind = "conjunctive"
    max_degree: int | None = None
    identity: bool = True
    encoding: str = "auto"
    bins: int = 8

    def resolved(self, features: Features) -> Self:
        return self.replace(max_degree=self.max_degree or int(np.clip(features.norms.max(), 1, MOST_DEGREES)))

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        value = np.ones(np.shape(s))
        for t in range(r + 1):
            value *= _factor(float(t), s, a, b)
        return value

    def tables(self, ones: float) -> np.ndarray:
        return _tables(float(ones), len(self.names))

    def diagonals(self, norms: np.ndarray) -> np.ndarray:
        return plain(norms > self._steps())

    def uneven_tile(self, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
        return _ScaledTile(dot, inverse_root(a - self._steps()), inverse_root(b - self._steps()))

    def _steps(self) -> np.ndarray:
        return np.arange(float(len(self.names)))[:, None]


@lru_cache(maxsize=8)
def _tables(ones: float, degrees: int) -> np.ndarray:
    norm, steps = np.array(ones), np.arange(float(degrees))[:, None]
    return np.cumprod(_factor(steps, np.arange(ones + 1), norm, norm), axis=0)


def _factor(t: float | np.ndarray, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(s - t, 0) / np.sqrt(np.maximum(a - t, 1) * np.maximum(b - t, 1))


class _ScaledTile(UnevenTile):
    """Rows with different numbers of ones: each degree scales each row by 1/√(a − t)."""

    def __init__(self, dot: np.ndarray, row_scales: np.ndarray, col_scales: np.ndarray) -> None:
        super().__init__(dot.shape, len(row_scales))
        self.arrays = plain(dot, np.float32), row_scales, col_scales  # exact: these are counts

    def block(self, weights: np.ndarray) -> np.ndarray:
        out = np.zeros(self.shape)
        _weighted_sum(*self.arrays, plain(np.trim_zeros(weights, "b")), out)
        return out

    def weighed(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        forms = np.zeros(count)
        _add_forms(*self.arrays, u, v, forms)
        return forms


_PIECE = 128  # degrees above a piece's greatest dot product are zero there, and are skipped


@compiled_leaf
def _weighted_sum(
    dot: np.ndarray, row_scales: np.ndarray, col_scales: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(dot)):
        heed_signals(i * dot.shape[1], dot.shape[1])
        for start in range(0, dot.shape[1], _PIECE):
            s, total = dot[i, start : start + _PIECE], out[i, start : start + _PIECE]
            for t in range(min(len(weights), _greatest(s)) - 1, -1, -1):
                weight, scale, scales = weights[t], row_scales[t, i], col_scales[t, start:]
                for j in range(len(s)):
                    total[j] = (total[j] + weight) * (np.float64(s[j]) - t) * scale * scales[j]


@compiled
def _add_forms(
    dot: np.ndarray, row_scales: np.ndarray, col_scales: np.ndarray, u: np.ndarray, v: np.ndarray, forms: np.ndarray
) -> None:
    """Σ_ij u_i v_ij K_r,ij. If v has one row, that serves for every i."""
    count, terms = len(forms), np.empty(_PIECE)
    for i in np.flatnonzero(u):
        heed_signals(i * dot.shape[1], dot.shape[1])
        for start in range(0, v.shape[1], _PIECE):
            s, values = dot[i, start : start + _PIECE], v[i % len(v), start:]
            for j in range(len(s)):
                terms[j] = u[i] * values[j]
            for t in range(min(count, _greatest(s))):
                total, scale, scales = 0.0, row_scales[t, i], col_scales[t, start:]
                for j in range(len(s)):
                    terms[j] *= (np.float64(s[j]) - t) * scale * scales[j]
                    total += terms[j]
                forms[t] += total


@compiled_leaf
def _greatest(counts: np.ndarray) -> int:
    greatest = np.int32(0)
    for j in range(len(counts)):
        greatest = max(greatest, np.int32(counts[j]))
    return int(greatest)
