"""What can be said of each kernel of a stack."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dmckp.errors import InputError
from dmckp.kernels.arrays import inverse_root
from dmckp.learners.learner import Memo
from dmckp.solver import enclosing_ball, hard_margin
from dmckp.stack import KernelStack


@dataclass
class Moments:
    """Sums over all entries, from one blockwise pass."""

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

    def varies(self) -> np.ndarray:
        """Whether more than rounding noise is left of each kernel once it is centred."""
        return self.centred_products().diagonal() > 1e-12 * self.products.diagonal()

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
        squares = self.varies() * self.centred_products().diagonal() if centred else self.products.diagonal()
        return agreement * inverse_root(ideal * squares)


def squared_radii(stack: KernelStack, memo: Memo) -> tuple[np.ndarray, bool]:
    """r² for each kernel, and whether all converged."""
    balls = memo.setdefault("balls", {})
    start = None
    for r, weights in zip(stack.picked, np.eye(stack.count), strict=True):
        if r not in balls:
            balls[r] = enclosing_ball(stack.combined(weights), start)
        start = balls[r].coefficients
    found = [balls[r] for r in stack.picked]
    return np.array([ball.radius_squared for ball in found]), all(ball.converged for ball in found)


def squared_margins(stack: KernelStack, labels: np.ndarray) -> np.ndarray:
    """ρ² for each kernel."""
    if (classes := len(np.unique(labels))) != 2:
        raise InputError(f"A margin lies between two classes, but there are {classes}. Give labels of two.")
    y = np.where(labels == labels.max(), 1.0, -1.0)
    return np.array([hard_margin(stack.combined(weights), y).squared for weights in np.eye(stack.count)])


def geometry(stack: KernelStack, labels: np.ndarray) -> dict[str, np.ndarray]:
    """ρ, r and r²/ρ² for each kernel."""
    margins, radii = squared_margins(stack, labels), squared_radii(stack, {})[0]
    ratios = np.divide(radii, margins, out=np.full(stack.count, np.inf), where=margins > 0)
    return {"margin": np.sqrt(margins), "radius": np.sqrt(radii), "ratio": ratios}


def _indicators(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] == np.unique(labels)).astype(np.float64)


def _tile_moments(members: np.ndarray, planes: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    flat, sums = planes.reshape(len(planes), -1), np.zeros((len(planes), *members.shape))
    sums[:, rows] = planes @ members[cols]
    return np.append(flat @ flat.T, sums)
