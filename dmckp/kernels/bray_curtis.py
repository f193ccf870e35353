"""The Bray-Curtis similarity, for counts and compositions."""

from dataclasses import dataclass

import numpy as np
import scipy

from dmckp.errors import InputError
from dmckp.kernels.family import Degree, DirectFamily, RealFamily
from dmckp.kernels.features import Features
from dmckp.kernels.polynomial import PowerTile
from dmckp.kernels.tile import Tile


@dataclass
class BrayCurtis(DirectFamily, RealFamily):
    """Powers of 2 Σ min(x_j, z_j) / Σ (x_j + z_j): one less the dissimilarity of Bray and Curtis (1957).

    Both Σ min and 1 / (a + b) are kernels, and so are their product and its powers. No value may be negative.

    Parameters
    ----------
    max_degree
        The greatest power.
    relative
        First divide each row by its total, so that the depth of sequencing does not count.
    identity
        Add the identity kernel.
    """

    kind = "bray-curtis"
    is_normalised = True
    max_degree: Degree = 4
    relative: bool = True
    scaling: str | None = None
    identity: bool = False

    def tile_between(self, left: Features, right: Features) -> Tile:
        x, z = self._abundances(left), self._abundances(right)
        totals = x.sum(axis=1)[:, None] + z.sum(axis=1)
        apart = scipy.spatial.distance.cdist(x, z, "cityblock")
        return PowerTile(1 - apart / np.where(totals > 0, totals, 1), self.max_degree)

    def _abundances(self, features: Features) -> np.ndarray:
        values = features.dense
        if (values < 0).any():
            raise InputError(
                f"Bray-Curtis compares counts or shares, but one is {values.min():g}. Give it the values before any "
                "centring or logarithm, or choose other kernels."
            )
        totals = values.sum(axis=1, keepdims=True)
        return values / np.where(totals > 0, totals, 1) if self.relative else values
