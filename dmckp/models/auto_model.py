"""A fitted model with a weight for each column, in the terms of the user's table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dmckp.auto.contributions import contributions
from dmckp.auto.process import Process
from dmckp.fitting.auto_method import Fitted
from dmckp.io.matching import warn_unseen
from dmckp.models.importances import as_shares
from dmckp.tasks import TASKS, Task
from dmckp.views.scales import Scales
from dmckp.views.table_kernels import TableKernels

_MOST_POINTS = 20  # of a curve
_SAMPLE_CELLS = 2e8  # sample rows × a leaf's rows × columns: a second or two


@dataclass
class AutoModel:
    task: Task
    kernels: TableKernels  # on the process's support
    fitted: Fitted
    labels: np.ndarray  # of the support

    @property
    def process(self) -> Process:
        return self.fitted.process

    @property
    def support(self) -> np.ndarray:
        return self.kernels.features[0].matrix

    @property
    def scales(self) -> Scales:
        encoder = self.kernels.views[0].encoder
        assert isinstance(encoder, Scales)
        return encoder

    @property
    def positions(self) -> np.ndarray:
        """For each encoded column, that of the table."""
        return np.array(self.kernels.views[0].columns or range(self.kernels.width))[self.scales.positions]

    def encoded(self, new: Any, name: str) -> np.ndarray:
        table, unseen = self.kernels.schema.aligned(new, self.kernels.views, name)
        warn_unseen(unseen, "The table to predict")
        return self.kernels.views[0].encode(table).matrix

    def contributions(self, rows: np.ndarray) -> np.ndarray:
        """(rows, the table's columns, outputs). Over the training rows, each column's are about 0 on average."""
        return self._by_column(rows)[0] - self._sample[0].mean(axis=0)

    @property
    def base(self) -> np.ndarray:
        found, base = self._sample
        return base + found.mean(axis=0).sum(axis=0)

    @property
    def importances(self) -> np.ndarray:
        found = self._sample[0]
        return as_shares(np.abs(found - found.mean(axis=0)).mean(axis=(0, 2)))

    def effect(self, column: int) -> pd.DataFrame:
        """The column's mean contribution to each output, by its value, in a sample of the training rows."""
        found = self._sample[0][:, column]
        values = self._values(column, self.support[: len(found)])
        if values.dtype.kind in "fM" and values.nunique() > _MOST_POINTS:
            bins = pd.qcut(values.rank(), _MOST_POINTS, duplicates="drop")
            values = values.groupby(bins, observed=True).transform("median")
        grouped = pd.DataFrame(found - found.mean(axis=0)).groupby(values.rename("value"), dropna=False)
        curve = grouped.mean().assign(rows=grouped.size())
        return curve if values.dtype.kind in "fM" else curve.nlargest(_MOST_POINTS, "rows")

    def _values(self, column: int, rows: np.ndarray) -> pd.Series:
        """As the table had them, but for rounding and outliers."""
        scales, own = self.scales, np.flatnonzero(self.positions == column)
        if not len(own):
            return pd.Series(np.full(len(rows), np.nan))
        if own[0] >= len(scales.scales):
            categories = np.array([*scales.onehots[own[0] - len(scales.scales)].categories, None], object)
            return pd.Series(categories[rows[:, 2 * own[0]].astype(int)], dtype=object)
        scale = scales.scales[own[0]]
        values = pd.Series(np.interp(rows[:, 2 * own[0]], scale.places, scale.knots))
        values = values.mask(rows[:, 2 * own[-1]] == 1) if scales.scales[own[-1]].part == "gap" else values
        return pd.to_datetime(values, unit="D").dt.round("s") if scale.part == "time" else values

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The support is in random order."""
        cells = max(len(leaf.rows) for leaf in self.process.leaves) * len(self.positions)
        return self._by_column(self.support[: int(np.clip(_SAMPLE_CELLS / cells, 100, 1000))])

    def _by_column(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found, base = contributions(self.process, self.support, rows)
        totals = np.zeros((len(rows), self.kernels.width, len(base)))
        np.add.at(totals.swapaxes(0, 1), self.positions, found.swapaxes(0, 1))
        return totals, base

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        (kernels, arrays), (process, more) = self.kernels.describe(), self.process.describe()
        document = {"task": self.task.kind, "input": {"kind": self.kernels.kind, **kernels}, "process": process}
        return document | self.task.describe(), arrays | more | {"errors": self.fitted.errors, "targets": self.labels}

    @classmethod
    def from_description(cls, document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        task, kernels = (
            TASKS[document["task"]].from_description(document),
            TableKernels.from_description(document["input"], arrays),
        )
        fitted = Fitted(Process.from_description(document["process"], arrays), arrays["errors"])
        model = cls(task, kernels, fitted, arrays["targets"])
        if not model.support.shape[1] == 2 * len(model.positions) == 2 * len(arrays["is_category"]):
            raise ValueError("the compiled loops would read past their arrays")
        return model
