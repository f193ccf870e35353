"""A labelled set of rows, and how to get their kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dmckp.kernels import Family
from dmckp.runtime.footprint import Footprint
from dmckp.stack import KernelStack, Resources, Source, source_of
from dmckp.tasks.decomposition import BinaryTask, task_rows
from dmckp.views.view import View, stack_of, take_rows


@dataclass(frozen=True, eq=False)
class FixedKernels:
    """The same kernels whichever rows train."""

    sources: list[Source]
    identity: bool = False

    def stack(self, train: np.ndarray, resources: Resources) -> KernelStack:
        return KernelStack(self.sources, self.identity, resources)


@dataclass(frozen=True, eq=False)
class RefittedKernels:
    """Temporary stacks, whose scaling and binning see the training rows alone."""

    table: Any
    views: list[View]
    derived: Family | None = None  # another family on the first view's features

    def stack(self, train: np.ndarray, resources: Resources) -> KernelStack:
        views = [view.fit(take_rows(self.table, train)) for view in self.views]
        features = [view.encode(self.table) for view in views]
        if self.derived:
            return KernelStack([source_of(self.derived, features[0])], self.derived.has_identity, resources)
        return stack_of(views, features, resources)


@dataclass(frozen=True, eq=False)
class Problem:
    kernels: FixedKernels | RefittedKernels
    labels: np.ndarray  # 0..classes − 1
    classes: int
    row_weights: np.ndarray | None = None  # each row's share of C
    with_margins: bool = False  # whether tallies keep what probabilities need

    def plane_bytes(self, train: int, tasks: Sequence[BinaryTask]) -> int:
        """About what one binary task needs to hold its kernels in memory."""
        return int(task_rows(train, tasks, self.classes) ** 2 * self._sizes[0])

    def footprint(self, train: int, tasks: Sequence[BinaryTask], resources: Resources) -> Footprint:
        rows = int(task_rows(train, tasks, self.classes))
        return Footprint(rows, self.plane_bytes(train, tasks), self._sizes[1], resources)

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        """The bytes for each entry of a plane, and of all features."""
        stack = self.kernels.stack(np.arange(len(self.labels)), Resources())
        return stack.entry_bytes, sum(source.feature_bytes for source in stack.sources)
