"""What can be said of each kernel of a stack, from one blockwise pass."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dmckp.kernels.features import inverse_root
from dmckp.stack import KernelStack


@dataclass
class Moments:
    """Sums over all entries. Those of different tiles add up."""

    products: np.ndarray  # ⟨K_r, K_s⟩
    class_sums: np.ndarray  # (kernels, rows, classes): each row's sum over each class's columns

    @classmethod
    def of(cls, stack: KernelStack, labels: np.ndarray | None = None) -> "Moments":
        members = _indicators(np.zeros(len(stack)) if labels is None else labels)
        flat = stack.map_reduce(partial(_tile_moments, members))
        products, sums = np.split(flat, [stack.count**2])
        return cls(products.reshape(stack.count, -1), sums.reshape(stack.count, *members.shape))

    def centred_products(self) -> np.ndarray:
        """⟨HK_rH, HK_sH⟩ with H = I − 11ᵀ/n."""
        sums = self.class_sums.sum(axis=2)
        n, totals = sums.shape[1], sums.sum(axis=1)
        return self.products - 2 * sums @ sums.T / n + np.outer(totals, totals) / n**2

    def against_labels(self, labels: np.ndarray, centred: bool) -> tuple[np.ndarray, float]:
        """⟨K_r, T⟩ and ⟨T, T⟩, for the ideal kernel T: 1 within a class, and −1/(classes − 1) between two."""
        members = _indicators(labels)
        classes, sizes = members.shape[1], members.sum(axis=0)
        ideal = (classes * np.eye(classes) - 1) / (classes - 1)
        if centred:
            centring = np.eye(classes) - sizes / len(labels)
            ideal = centring @ ideal @ centring.T
        blocks = members.T @ self.class_sums
        return (blocks * ideal).sum(axis=(1, 2)), float(sizes @ ideal**2 @ sizes)

    def spectral_ratios(self, traces: np.ndarray) -> np.ndarray:
        """trace(K) / ‖K‖_F (Donini and Aiolli, 2016): 1 for rank one, and √n for the identity."""
        return traces * inverse_root(self.products.diagonal())

    def alignments(self, labels: np.ndarray, centred: bool = False) -> np.ndarray:
        """The cosine between each kernel and the ideal one (Cristianini, Shawe-Taylor, Elisseeff and Kandola, 2001)."""
        agreement, ideal = self.against_labels(labels, centred)
        squares = (self.centred_products() if centred else self.products).diagonal()
        return agreement * inverse_root(ideal * np.where(squares > 1e-12 * self.products.diagonal(), squares, 0))


def _indicators(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] == np.unique(labels)).astype(np.float64)


def _tile_moments(members: np.ndarray, planes: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    flat, sums = planes.reshape(len(planes), -1), np.zeros((len(planes), *members.shape))
    sums[:, rows] = planes @ members[cols]
    return np.append(flat @ flat.T, sums)
