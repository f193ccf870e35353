"""What can be said of each kernel of a stack."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dmckp.errors import InputError
from dmckp.kernels.arrays import inverse_root
from dmckp.solver import enclosing_ball, hard_margin
from dmckp.stack import KernelStack


@dataclass
class Moments:
    """Sums over all entries, from one blockwise pass."""

    products: np.ndarray  # ⟨K_r, K_s⟩
    row_sums: np.ndarray  # (kernels, rows)
    pushes: np.ndarray  # (kernels, rows, columns): K_r T
    targets: np.ndarray  # T, whose TTᵀ is the ideal kernel

    @classmethod
    def of(cls, stack: KernelStack, targets: np.ndarray | None = None) -> "Moments":
        """`targets` has a number for each row, or several."""
        columns = np.column_stack([np.ones(len(stack)), np.ones(len(stack)) if targets is None else targets])
        products, sums = np.split(stack.map_reduce(partial(_tile_moments, columns)), [stack.count**2])
        sums = sums.reshape(stack.count, *columns.shape)
        return cls(products.reshape(stack.count, -1), sums[..., 0], sums[..., 1:], columns[:, 1:])

    def centred_products(self) -> np.ndarray:
        """⟨HK_rH, HK_sH⟩ with H = I − 11ᵀ/n."""
        n, totals = self.row_sums.shape[1], self.row_sums.sum(axis=1)
        return self.products - 2 * self.row_sums @ self.row_sums.T / n + np.outer(totals, totals) / n**2

    def varies(self) -> np.ndarray:
        """Whether more than rounding noise is left of each kernel once it is centred."""
        return self.centred_products().diagonal() > 1e-12 * self.products.diagonal()

    def against_ideal(self, centred: bool) -> tuple[np.ndarray, float]:
        """⟨K_r, TTᵀ⟩ and ⟨TTᵀ, TTᵀ⟩."""
        means = self.targets.mean(axis=0) * centred
        targets, pushes = self.targets - means, self.pushes - self.row_sums[..., None] * means
        return (pushes * targets).sum(axis=(1, 2)), float(((targets.T @ targets) ** 2).sum())

    def spectral_ratios(self, traces: np.ndarray) -> np.ndarray:
        """trace(K) / ‖K‖_F (Donini and Aiolli, 2016): 1 for rank one, and √n for the identity."""
        return traces * inverse_root(self.products.diagonal())

    def alignments(self, centred: bool = False) -> np.ndarray:
        """The cosine between each kernel and the ideal one (Cristianini, Shawe-Taylor, Elisseeff and Kandola, 2001)."""
        agreement, ideal = self.against_ideal(centred)
        squares = self.varies() * self.centred_products().diagonal() if centred else self.products.diagonal()
        return agreement * inverse_root(ideal * squares)


def squared_radii(stack: KernelStack, memo: dict) -> tuple[np.ndarray, bool]:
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


def simplex(labels: np.ndarray) -> np.ndarray:
    """Classes as targets whose dot products are 1 within a class, and −1/(classes − 1) between two."""
    members = labels[:, None] == np.unique(labels)
    classes = members.shape[1]
    return (members - 1 / classes) * np.sqrt(classes / (classes - 1))


def _tile_moments(columns: np.ndarray, planes: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    flat, sums = planes.reshape(len(planes), -1), np.zeros((len(planes), *columns.shape))
    sums[:, rows] = planes @ columns[cols]
    return np.append(flat @ flat.T, sums)
