"""A ready kernel or distance matrix as a view: a row holds a sample's values against others, named by their ids."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from dmckp.errors import InputError
from dmckp.io.columns import numbers
from dmckp.io.request import listed
from dmckp.kernels import Features
from dmckp.views.orientation import spelt

MOST_SAMPLES = 10_000
_ROUNDING = 1e-4  # of the largest value: what a file of four digits may differ by
_MOST_NEGATIVE = 0.25  # of the eigenvalues' absolute sum


def is_matrix(view: Any) -> bool:
    """Whether every sample has a column. Where both are merely numbered, the values must be symmetric too."""
    if not isinstance(view, pd.DataFrame) or not 1 < view.index.nunique() <= view.shape[1]:
        return False
    places = spelt(view.columns)
    if places.has_duplicates or (places := places.get_indexer(spelt(view.index))).min() < 0:
        return False
    among_more = view.shape[1] > view.index.nunique() and all(map(str.isdecimal, spelt(view.index)))  # ids from a file
    if view.index.dtype.kind not in "iu" and not among_more:
        return True
    square = view.iloc[:, places]
    if any(each.kind not in "iufb" for each in square.dtypes):
        return False
    values = square.to_numpy(np.float64, na_value=np.nan)
    rounding = _ROUNDING * np.median(np.abs(np.nan_to_num(values.diagonal())))  # which no wild value can raise
    return bool((np.isclose(values, values.T, _ROUNDING, rounding + 1e-8) | np.isnan(values + values.T)).all())


@dataclass
class MatrixEncoder:
    """Rows whose dot products with the training samples are the kernel: Λ^−½ Uᵀ k, where K = U Λ Uᵀ on those.

    The kernel is divided by its mean diagonal. Distances D become exp(−D / their mean). Negative eigenvalues are left
    out, which gives the nearest true kernel.
    """

    learns_from_rows = True
    onehots = ()
    positions: list[int]  # of the training samples' columns
    scale: float
    is_distance: bool
    whitening: np.ndarray
    least_norm: float  # a new sample's own value is not read, and is taken to be no less than any in training

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        table = table[~table.index.duplicated()]
        if len(table) > MOST_SAMPLES:
            raise InputError(f'Its limit is {MOST_SAMPLES:,} samples. For more, use kernels="precomputed".')
        positions = spelt(table.columns).get_indexer(spelt(table.index)).tolist()
        square = _complete(table, positions)
        _check_symmetric(square, table.index)
        is_distance = bool(np.abs(square.diagonal()).max() <= 1e-6 * square.max())
        scale = float(square.sum() / max(square.size - len(square), 1) if is_distance else square.diagonal().mean())
        if scale <= 0 or (is_distance and square.min() < -_ROUNDING * square.max()):
            raise InputError("It is no kernel, whose diagonal is positive, and no matrix of distances. Check it.")
        encoder = cls(positions, scale, is_distance, np.empty(0), 0.0)
        kernel = encoder._kernel((square + square.T) / 2)
        values, vectors = scipy.linalg.eigh(kernel, driver="evd")
        if (negative := -values[values < 0].sum() / np.abs(values).sum()) > _MOST_NEGATIVE:
            raise InputError(
                f"It is far from a kernel: {negative:.0%} of its eigenvalues' size is negative. If it holds "
                "distances, its diagonal must be 0."
            )
        kept = values > max(1e-12 * values[-1], -values[0])  # what is no greater than a negative one is noise
        encoder.whitening, encoder.least_norm = vectors[:, kept] / np.sqrt(values[kept]), float(kernel.diagonal().min())
        return encoder

    @classmethod
    def from_description(cls, described: dict[str, Any]) -> Self:
        return cls(**described)

    def encode(self, table: pd.DataFrame) -> Features:
        features = Features.from_reals(self._kernel(_complete(table, self.positions)) @ self.whitening)
        return Features(features.matrix, np.maximum(features.norms, self.least_norm), binary=False)

    def _kernel(self, values: np.ndarray) -> np.ndarray:
        return np.exp(-values / self.scale) if self.is_distance else values / self.scale


def _complete(table: pd.DataFrame, positions: list[int]) -> np.ndarray:
    values = numbers(table.iloc[:, positions])
    if len(gaps := np.argwhere(np.isnan(values))):
        lacked = [str(table.columns[positions[k]]) for k in gaps[gaps[:, 0] == gaps[0, 0], 1]]
        raise InputError(
            f"The sample {table.index[gaps[0, 0]]!r} has no value against {listed(lacked)}. A matrix must set each "
            "sample against all the training samples, in both of its halves."
        )
    return values


def _check_symmetric(square: np.ndarray, ids: pd.Index) -> None:
    if len(uneven := np.argwhere(np.abs(square - square.T) > _ROUNDING * np.abs(square).max())):
        i, j = uneven[0]
        raise InputError(
            f"It is not symmetric: {ids[i]!r} against {ids[j]!r} is {square[i, j]:g}, and the other way round "
            f"{square[j, i]:g}. Correct it."
        )
