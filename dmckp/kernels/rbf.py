"""A ladder of Gaussian kernels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from dmckp.jit.compiler import plain
from dmckp.kernels.family import RealFamily
from dmckp.kernels.features import Features
from dmckp.kernels.gram import GAUSSIAN, WeightedSum
from dmckp.kernels.tile import CompactTile, Tile
from dmckp.settings.validation import Numbers

_REMOTE = 30.0  # times the distance from the middle that holds four rows in five


@dataclass
class RBF(RealFamily):
    """k_γ(x, z) = exp(−γ ‖x − z‖²), one kernel for each γ.

    Parameters
    ----------
    gammas
        By default 2^−3..2^3, divided by the total variance of the scaled rows, wild ones aside.
    scaling
        Of each numeric column: None, "unit" ([0, 1]), "symmetric" ([−1, 1]) or "standard".
    identity
        Add the identity kernel.
    """

    kind = "rbf"
    gammas: Numbers | None = None
    scaling: str | None = "standard"
    identity: bool = False

    def resolved(self, features: Features) -> Self:
        if self.gammas is not None:
            return self.replace(gammas=[float(gamma) for gamma in self.gammas])
        features = features if self.scaling == "standard" else _without_remote_rows(features)
        centre = np.asarray(features.matrix.mean(axis=0)).ravel()
        variance = float(features.norms.mean() - centre @ centre)
        return self.replace(gammas=[2.0**power / (variance if variance > 0 else 1) for power in range(-3, 4)])

    @property
    def names(self) -> list[str]:
        return [f"gamma {gamma:.4g}" for gamma in np.asarray(self.gammas)]

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.exp(-np.asarray(self.gammas)[r] * np.maximum(a + b - 2.0 * s, 0))

    def is_compact(self, norms: np.ndarray) -> bool:
        return True

    def tile(self, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
        return _GaussianTile(WeightedSum(GAUSSIAN, plain(dot), row_norms=plain(a), col_norms=plain(b)), self.gammas)


def _without_remote_rows(features: Features) -> Features:
    """Only standardising removes wild values, and a row that keeps one would set every width."""
    matrix = features.matrix
    squares = features.norms if sparse.issparse(matrix) else np.square(matrix - np.median(matrix, axis=0)).sum(axis=1)
    is_remote = squares > (_REMOTE**2 * np.quantile(squares, 0.8) or np.inf)
    return features.take(np.flatnonzero(~is_remote)) if is_remote.any() else features


class _GaussianTile(CompactTile):
    def __init__(self, distances: WeightedSum, gammas: Numbers | None) -> None:
        self.distances, self.gammas = distances, plain(gammas)
        super().__init__(distances.plane.shape, len(self.gammas))

    def gram(self, weights: np.ndarray) -> WeightedSum:
        return self.distances._replace(table=np.column_stack([weights, self.gammas])[weights != 0].ravel())

    def forms(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        return np.array([self.product(weights, u[None])[0] @ v for weights in np.eye(count, self.count)])
