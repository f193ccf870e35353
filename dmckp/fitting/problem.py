"""A dataset with its kernels: the large input that many jobs share."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from dmckp.fitting.copies import as_read_by
from dmckp.fitting.near_copies import near_copies
from dmckp.runtime.footprint import Footprint
from dmckp.stack import KernelStack, Resources
from dmckp.views.dataset import Dataset
from dmckp.views.spec import FittedKernels, KernelSpec
from dmckp.views.table_kernels import TableKernels, TableSpec


class Problem:
    def __init__(self, data: Dataset, kernels: KernelSpec, with_margins: bool = False, merges: bool = False) -> None:
        """With `merges`, copies of a row count as one of their total weight, as some tasks always have it."""
        self.kernels, self.task, self.labels = kernels, data.task, data.labels
        self.with_margins = with_margins  # whether outputs keep what probabilities need
        self._copies = self._near = None
        if merges or data.task.merges_repeats:
            read = as_read_by(kernels.views, data) if isinstance(kernels, TableSpec | TableKernels) else data
            self._copies, self._near = read.row_hashes, near_copies(read)
        self.data = replace(data, table=None) if isinstance(kernels, FittedKernels) else data  # less to send

    @property
    def row_hashes(self) -> np.ndarray:
        """The dataset's, though its table may have stayed behind."""
        return self.data.row_hashes if self._copies is None else self._copies

    @property
    def groups(self) -> np.ndarray | None:
        """The dataset's; or else its near copies, which share their noise as the rows of a group do."""
        if self.data.groups is not None:
            return self.data.groups
        return near_copies(self.data) if self._copies is None else self._near

    def training(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Those of the rows that a machine trains on, and the weights of all rows."""
        given = self.data.row_weights
        if self._copies is None:
            return rows, given
        copies = self._copies if self._near is None else self._near
        _, first, copy_of = np.unique(copies[rows], return_index=True, return_inverse=True)
        weights = np.zeros(len(self.labels))
        weights[rows[first]] = np.bincount(copy_of, None if given is None else given[rows])
        return np.sort(rows[first]), weights

    def stack(self, train: np.ndarray, resources: Resources, spec: KernelSpec | None = None) -> KernelStack:
        """Of all rows: the problem's own kernels, or others of its table."""
        return (spec or self.kernels).fit(self.data.table, train, self.labels).stack(resources)

    def footprint(self, rows: float, resources: Resources) -> Footprint:
        """Of one subproblem with so many rows."""
        return Footprint(int(rows), self.plane_bytes(rows), self._sizes[1], resources)

    def plane_bytes(self, rows: float) -> int:
        return int(rows**2 * self._sizes[0])

    def sized_like(self, whole: FittedKernels) -> Self:
        """Spares a fit on all rows, where there is one already."""
        self._sizes = _sizes_of(whole.stack(Resources()))
        return self

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        return _sizes_of(self.stack(np.arange(len(self.labels)), Resources()))


def _sizes_of(stack: KernelStack) -> tuple[int, int]:
    """The bytes for each entry of a plane, and of all features."""
    return stack.entry_bytes, sum(source.feature_bytes for source in stack.sources)
