"""The kernel-stack interface."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from dmckp.kernels.gram import DENSE, WeightedSum
from dmckp.kernels.tile import Tile
from dmckp.solver import Kernel
from dmckp.solver.reference import ReferenceKernel
from dmckp.solver.resident import ResidentKernel, allocate
from dmckp.stack import visits
from dmckp.stack.resources import Resources
from dmckp.stack.rounds import blockwise_kernel
from dmckp.stack.sources import Source
from dmckp.stack.tiling import Group, Visit, cut, joint_tile, visit_stripe

IDENTITY = "identity"
_FEWEST_ROWS_SPARED = 3000
_SECONDS_FOR_A_BYTE = 4e-10  # of a tile that is made and visited
_THIN_BYTES = 2 << 20  # a tile of this size is still in the processor's cache when it is multiplied


class KernelStack:
    """Kernels K_1..K_R on some rows and columns of their sources, and perhaps the identity after them.

    A stack that fits its memory loads one tile and keeps it. Any other works tile by tile, through its
    executor. The identity is over the rows' numbers, not their contents, and is never stored.
    """

    def __init__(self, sources: Sequence[Source], identity: bool = False, resources: Resources | None = None) -> None:
        self.sources = tuple(sources)
        self.resources = resources or Resources()
        self.names = [name for source in sources for name in source.names]
        self._stored = len(self.names)
        self.names += [IDENTITY] * identity
        self.picked = np.arange(len(self.names))  # of the stored kernels; one past them is the identity
        self._buffers: dict[str, Any] = {}  # the solver's, shared with every part of this stack
        self._place(np.arange(sources[0].size), None)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def count(self) -> int:
        return len(self.names)

    @property
    def depth(self) -> int:
        """The number of kernels, the identity aside."""
        return self.count - self.has_identity

    @property
    def chunk(self) -> int | None:
        """The side of a stored tile, if any source has such tiles."""
        return max(source.chunk or 0 for source in self.sources) or None

    @property
    def has_identity(self) -> bool:
        return bool(self.picked[-1] == self._stored)

    def restrict(self, rows: np.ndarray, cols: np.ndarray | None = None) -> "KernelStack":
        """The stack on some of its rows: square, or against some of its columns."""
        if cols is None and self._square and len(rows) == len(self) and (rows == np.arange(len(rows))).all():
            return self
        part = copy.copy(self)
        part._place(self.rows[rows], None if cols is None else self.cols[cols])
        return part

    def select(self, kernels: Sequence[int] | np.ndarray) -> "KernelStack":
        """Some of the kernels, in ascending order. What is loaded stays shared."""
        part = copy.copy(self)
        part.names, part.picked = [self.names[r] for r in kernels], self.picked[np.asarray(kernels)]
        return part

    def concatenate(self, other: "KernelStack") -> "KernelStack":
        """This stack's kernels and then another's, on the same rows, with at most one identity."""
        both = KernelStack(self.sources + other.sources, True, self.resources)
        own, others = (each.picked[each.picked < each._stored] for each in (self, other))
        identity = [both._stored] * (self.has_identity or other.has_identity)
        both._place(self.rows, None if self._square else self.cols)
        return both.select([*own, *(others + self._stored), *identity])

    def diagonals(self) -> np.ndarray:
        """The kernels' diagonals, shaped (kernels, rows)."""
        parts = [source.diagonals(self.rows) for source in self.sources]
        return np.vstack([*parts, np.ones(len(self))])[self.picked]

    def planes(self) -> np.ndarray:
        """The kernels' values, shaped (kernels, rows, columns), all in memory: for small parts."""
        rows, cols = (Group(np.arange(len(ids)), ids) for ids in (self.rows, self.cols))
        tile = joint_tile([source.cheapest() for source in self.sources], self.rows, self.cols, keep=False)
        return visits.planes(lambda planes, *_: planes, self.picked, tile, rows, cols)

    def block(self, weights: np.ndarray) -> np.ndarray:
        """Σ_r weights[r] K_r, as a dense matrix."""
        stored, ridge = self.spread(weights)
        if self.is_resident:
            matrix = self._tile().block(stored)
        else:
            matrix = np.empty((len(self.rows), len(self.cols)))
            for rows, cols, stripe in self._stripes(partial(visits.block, stored), np.vstack, lower_half=self._square):
                matrix[np.ix_(rows, cols)] = stripe
                if self._square:
                    matrix[np.ix_(cols, rows)] = stripe.T
        if ridge:
            matrix[self._same_rows()] += ridge
        return matrix

    def product(self, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """vectors @ Σ_r weights[r] K_r, for (k, rows) vectors. Rows with no coefficient are not read."""
        stored, ridge = self.spread(weights)
        if self.is_resident:
            products = self._tile().product(stored, vectors)
        elif self._square and self.chunk:
            # Scattered rows touch every stored tile, so each is read once and serves its mirror image too.
            stripes = self._stripes(partial(visits.product_both_ways, stored, vectors), lower_half=True)
            products = sum((stripe for _, _, stripe in stripes), np.zeros(vectors.shape))
        else:
            products = np.zeros((len(vectors), len(self.cols)))
            used = np.flatnonzero(vectors.any(axis=0))
            part = self.restrict(used, np.arange(len(self.cols)))
            for _, cols, stripe in part._stripes(partial(visits.product, stored, vectors[:, used]), thin=True):
                products[:, cols] = stripe
        if ridge:
            rows, cols = self._same_rows()
            products[:, cols] += ridge * vectors[:, rows]
        return products

    def forms(self, v: np.ndarray) -> np.ndarray:
        """vᵀK_r v for each kernel."""
        count = min(self.picked[-1 - self.has_identity] + 1, self._stored) if self.depth else 0
        forms = np.zeros(self._stored + 1)
        if self.is_resident:
            forms[:count] = self._tile().forms(v, v, count)
        else:
            used = np.flatnonzero(v)
            stripes = self.restrict(used)._stripes(partial(visits.forms, v[used], count), lower_half=True)
            forms[:count] = sum(stripe for _, _, stripe in stripes)
        forms[-1] = v @ v
        return forms[self.picked]

    def contract(self, matrix: np.ndarray) -> np.ndarray:
        """Σ_ij matrix_ij K_r,ij for each kernel."""
        sums: Any
        if self.is_resident:
            sums = self._tile().contract(matrix)
        else:
            sums = sum(stripe for _, _, stripe in self._stripes(partial(visits.contracted, matrix)))
        return np.append(sums, matrix[self._same_rows()].sum())[self.picked]

    def map_reduce(self, function: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]) -> Any:
        """The sum over all tiles of function(planes, rows, cols): (kernels, i, j) values, and their positions."""
        visit = partial(visits.planes, function, self.picked)
        return sum(stripe for _, _, stripe in self._stripes(visit, extra_bytes=24 * self.count))

    def combined(self, weights: np.ndarray, once: bool = False) -> Kernel:
        """Σ_r weights[r] K_r, for the solver.

        One solve needs few of the rows. So if it is needed only `once`, a large plane of reals is not loaded;
        the next solve on the same rows, as for another one-vs-rest task, does load it.
        """
        if self.resources.solver == "cvxopt":
            return ReferenceKernel(self.block(weights))
        if not self.is_resident:
            return blockwise_kernel(self.unloaded(), weights)
        if once and not self._held and self.entry_bytes == 8 and not self.chunk and len(self) > _FEWEST_ROWS_SPARED:
            self._held["solved"] = True
            return blockwise_kernel(
                self.unloaded(Resources(self.resources.memory)), weights, not self.sources[0].is_quick
            )
        return self.resident_kernel(weights)

    def resident_kernel(self, weights: np.ndarray) -> ResidentKernel:
        """The weighted sum in memory, even where the kernels one by one would not fit."""
        stored, ridge = self.spread(weights)
        if self.is_resident:
            gram = self._tile().gram(stored)
        else:
            gram, ridge = WeightedSum(DENSE, self.block(weights)), 0.0
        buffers = self._buffers
        if buffers.get("rows", 0) < len(self) or buffers["kind"] != gram.kind:
            memory = allocate(len(self), gram.kind, self.resources.for_solver)
            buffers.update(rows=len(self), kind=gram.kind, memory=memory)
        return ResidentKernel(gram, ridge, buffers["memory"])

    def unloaded(self, resources: Resources | None = None) -> "KernelStack":
        """A copy that never loads its plane, and whose sources suit scattered rows."""
        stack = copy.copy(self)
        stack.sources = tuple(source.cheapest() for source in self.sources)
        stack.is_resident, stack.resources = False, resources or self.resources
        return stack

    def _place(self, rows: np.ndarray, cols: np.ndarray | None) -> None:
        self.rows, self.cols, self._square = rows, rows if cols is None else cols, cols is None
        self._held: dict[str, Any] = {}  # shared with selections of the kernels
        sizes = [source.entry_bytes() for source in self.sources]
        self.entry_bytes = sum(sizes) + 8 * (len(sizes) > 1 and max(sizes) > 1)  # all but tables are summed densely
        room = self.resources.for_training_plane if self._square else self.resources.for_other_plane
        self.is_resident = len(self.rows) * len(self.cols) * self.entry_bytes <= room

    def _tile(self) -> Tile:
        if "tile" not in self._held:
            self._held["tile"] = joint_tile(self.sources, self.rows, self.cols, keep=True)
        return self._held["tile"]

    def spread(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """The weight of every stored kernel, and of the identity."""
        spread = np.zeros(self._stored + 1)
        spread[self.picked] = weights
        return spread[:-1], float(spread[-1])

    def _same_rows(self) -> tuple[np.ndarray, ...]:
        """The positions where the identity is 1."""
        if "same" not in self._held:
            same = (np.arange(len(self)),) * 2
            self._held["same"] = same if self._square else np.intersect1d(self.rows, self.cols, return_indices=True)[1:]
        return self._held["same"]

    def _stripes(
        self,
        visit: Visit,
        combine: Callable[[list[Any]], Any] | None = None,
        lower_half: bool = False,
        extra_bytes: int = 0,
        thin: bool = False,
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Any]]:
        """One task for each group of columns; yields the rows' and the columns' positions, and its result."""
        if not len(self.rows) or not len(self.cols):
            return
        passing = max(
            min(self.entry_bytes, 32), sum(source.entry_bytes() for source in self.sources if source.is_whole)
        )
        entries = self.resources.for_other_plane // (passing + 8 + extra_bytes)
        side = int(np.clip(math.isqrt(entries), 16, 4096))
        groups = [cut(ids, side, self.chunk) for ids in (self.rows, self.cols)]
        if thin and not self.chunk:
            groups[0] = cut(self.rows, max(_THIN_BYTES // (side * self.entry_bytes), 128), None)
        if extra_bytes:  # all planes at once may not fit even one stored chunk
            groups = [[at[part] for at in each for part in cut(at, side, None)] for each in groups]
        down = [Group(at, self.rows[at]) for at in groups[0]]
        across = [Group(at, self.cols[at]) for at in groups[1]]
        tasks = [(visit, combine, down[k:] if lower_half else down, cols) for k, cols in enumerate(across)]
        seconds = _SECONDS_FOR_A_BYTE * len(self.rows) * len(self.cols) * self.entry_bytes
        # Whole blocks come a few stripes at a time, so that they are not all held twice.
        batch = -(-len(tasks) // 4) if combine else len(tasks)
        for first in range(0, len(tasks), batch):
            some = tasks[first : first + batch]
            results = self.resources.executor.map(visit_stripe, self.sources, some, seconds * len(some) / len(tasks))
            for (_, _, visited, cols), result in zip(some, results, strict=True):
                yield np.concatenate([rows.at for rows in visited]), cols.at, result
