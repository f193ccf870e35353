"""A fitted model with nothing to tune, in the terms of the user's table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.auto.blend import Blend, Views
from dmckp.auto.contributions import contributions
from dmckp.auto.process import Process
from dmckp.fitting.auto_fit import AutoFit, Chosen, Fitted
from dmckp.fitting.repeats import hashes
from dmckp.fitting.unknown import NewRows
from dmckp.models.importances import as_shares
from dmckp.tasks import TASKS, Task
from dmckp.views.decoding import values_of
from dmckp.views.scales import Scales
from dmckp.views.table_kernels import TableKernels

_MOST_POINTS = 20  # of a curve
_SAMPLE_CELLS = 2e8  # sample rows × a leaf's rows × columns: a second or two


@dataclass
class AutoModel:
    kernels: TableKernels  # on the fit's rows; of a blend, on its support
    fit: AutoFit
    rows: np.ndarray  # the fit's, in the training table
    doubts_unknown: bool = True  # whether blanks and far values move the chances of classes

    def __post_init__(self) -> None:
        if self.fit.is_blend:
            self.kernels = replace(self.kernels, features=list(self.support))

    @property
    def task(self) -> Task:
        return self.fit.task

    @property
    def fitted(self) -> Fitted:
        return self.fit.on(self.fit.every)

    @property
    def process(self) -> Any:
        return self.fitted.process

    @property
    def support(self) -> Any:
        return self.process.support_of(self.fit.views)

    @property
    def left_out(self) -> int:
        """The number of training rows that neither the process nor a row equal to them stands for."""
        if self.fit.is_blend:
            return 0
        found, kept = hashes(self.fit.views), np.concatenate([leaf.rows for leaf in self.process.leaves])
        return int((~pd.Series(found).isin(found[kept])).sum())

    @property
    def kernel_shares(self) -> dict[str, float]:
        if not self.fit.is_blend:
            return dict(zip(self.fit.families[0].names, self.process.covariance.kernel.shares, strict=True))
        names = []
        for part in self.process.parts:
            view, weighed = self.kernels.views[part.view].name, ", columns weighed" * (part.relevances is not None)
            names += [f"{view}: " * (view is not None) + kernel + weighed for kernel in part.family.names]
        return dict(zip(names, self.process.shares, strict=True))

    @property
    def view_weights(self) -> np.ndarray:
        if not self.fit.is_blend:
            importances = self.importances
            return as_shares(np.array([importances[view.columns or slice(None)].sum() for view in self.kernels.views]))
        return np.bincount([part.view for part in self.process.parts for _ in part.weights], self.process.shares)

    def kernel(self, left: Views, right: Views) -> np.ndarray:
        if self.fit.is_blend:
            return self.process.kernel(self.support, left, right)
        return self.process.covariance.kernel.between(Process.rows_of(left), Process.rows_of(right))

    def new_rows(self, table: Any, name: str) -> NewRows:
        weights = self.process.row_weights if self.fit.is_blend else self.fit.weights
        return NewRows.of(self.kernels, weights, table, name, self.fit.outputs)

    def outputs(self, new: NewRows) -> np.ndarray:
        return self.fit.predictions(new, self.doubts_unknown)

    def beyond_process(self, new: NewRows) -> np.ndarray:
        """What the outputs owe to unknown values, and to a row's being a copy of a training row."""
        return self.outputs(new) - self.fit.outputs(new.views)

    def contributions(self, new: NewRows) -> np.ndarray:
        """(rows, the table's columns, outputs). Over the training rows, each column's are about 0 on average."""
        shared = self.beyond_process(new)[:, None] / self.kernels.width
        return self.fit.answers(new.views, self._by_column) - self._sample.mean(axis=0) + shared

    @property
    def base(self) -> np.ndarray:
        return self._base + self._sample.mean(axis=0).sum(axis=0)

    @property
    def importances(self) -> np.ndarray:
        return as_shares(np.abs(self._sample - self._sample.mean(axis=0)).mean(axis=(0, 2)))

    @property
    def told_apart(self) -> np.ndarray:
        """For each column, whether its contribution is its own, and not an equal share of its view's."""
        counts = [each.count_nonzero(axis=1) for each in self._spreads]
        own = [spread[count == 1].nonzero()[1] for spread, count in zip(self._spreads, counts, strict=True)]
        return np.isin(np.arange(self.kernels.width), np.concatenate(own))

    def effect(self, column: int) -> pd.DataFrame:
        """The column's mean contribution to each output, by its value, in a sample of the training rows."""
        found = self._sample[:, column]
        values = values_of(column, self.kernels.views, [each.take(np.arange(len(found))) for each in self.fit.views])
        if values.dtype.kind in "fM" and values.nunique() > _MOST_POINTS:
            bins = pd.qcut(values.rank(), _MOST_POINTS, duplicates="drop")
            values = values.groupby(bins, observed=True).transform("median")
        grouped = pd.DataFrame(found - found.mean(axis=0)).groupby(values.rename("value"), dropna=False)
        curve = grouped.mean().assign(rows=grouped.size())
        return curve if values.dtype.kind in "fM" else curve.nlargest(_MOST_POINTS, "rows")

    @cached_property
    def _sample(self) -> np.ndarray:
        """The support is in random order."""
        leaf = len(self.rows) if self.fit.is_blend else max(len(leaf.rows) for leaf in self.process.leaves)
        count = int(np.clip(_SAMPLE_CELLS / leaf / sum(each.shape[0] for each in self._spreads), 100, 1000))
        sample = [each.take(np.arange(min(count, len(self.rows)))) for each in self.fit.views]
        return self._by_column(self.fitted, self.fit.every, self.support, self.process.rows_of(sample))

    @cached_property
    def _base(self) -> np.ndarray:
        return (
            self.process.biases if self.fit.is_blend else contributions(self.process, self.support, self.support[:0])[1]
        )

    def _by_column(self, fitted: Fitted, chosen: Chosen, support: Any, rows: Any) -> np.ndarray:
        """Where a model for fewer views has another base, the columns of the absent ones share the difference."""
        if self.fit.is_blend:
            by_view, base = fitted.process.contributions(support, rows)
            found = np.concatenate(by_view, axis=1)
        else:
            found, base = contributions(fitted.process, support, rows)
        spread = sparse.vstack([self._spreads[k] for k in chosen], "csr")
        totals = np.stack([each @ spread for each in np.moveaxis(found, 2, 0)], axis=2)
        if absent := [j for k, view in enumerate(self.kernels.views) if k not in chosen for j in view.columns or ()]:
            np.add.at(totals.swapaxes(0, 1), absent, (base - self._base) / len(absent))
        return np.ascontiguousarray(totals)  # as it is once pickled, so that sums round alike

    @cached_property
    def _spreads(self) -> list[Any]:
        """For each view, the matrix that leads from the process's columns to the table's."""
        spreads, width = [], self.kernels.width
        widths = self.process.widths(self.support) if self.fit.is_blend else [None] * len(self.fit.views)
        for view, features, count in zip(self.kernels.views, self.fit.views, widths, strict=True):
            step = 1 if count else 2  # a position and a score
            origins, columns = (
                np.full(features.matrix.shape[1] // 2 if count is None else count, -1),
                view.columns or range(width),
            )
            for position, encoded in view.spans(features).items() if count != 1 else ():
                origins[encoded // step] = position
            if (origins >= 0).all():
                spreads.append(
                    sparse.csr_array((np.ones(len(origins)), (np.arange(len(origins)), origins)), (len(origins), width))
                )
            else:
                evenly = sparse.csr_array(
                    (np.full(len(columns), 1 / len(columns)), columns, [0, len(columns)]), (1, width)
                )
                spreads.append(evenly[np.zeros(len(origins), int)])
        return spreads

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        kernels, arrays = replace(self.kernels, features=self.fit.views).describe()
        process, more = self.process.describe()
        document = {"task": self.task.kind, "input": {"kind": self.kernels.kind, **kernels}, "process": process}
        document |= {"leaf_size": self.fit.leaf_size} if self.fit.leaf_size else {}
        document |= {"recall": self.fitted.recall, "doubts_unknown": self.doubts_unknown}
        more |= {"sample_weights": self.fit.weights}
        more |= {} if self.fit.groups is None else {"sample_groups": pd.factorize(self.fit.groups)[0]}
        more |= {"errors": self.fitted.errors, "targets": self.fit.labels, "support": self.rows}
        return document | self.task.describe(), arrays | more

    @classmethod
    def from_description(cls, document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        task, described = TASKS[document["task"]].from_description(document), document["process"]
        kernels = TableKernels.from_description(document["input"], arrays)
        families = [view.family for view in kernels.views]
        weights = arrays.get("sample_weights", arrays["row_weights"])
        groups = arrays.get("sample_groups", arrays.get("groups"))
        fit = AutoFit(task, families, kernels.features, arrays["targets"], weights, groups)
        fit.leaf_size = document.get("leaf_size")
        if fit.is_blend:
            process: Any = Blend.from_description(described, arrays, families)
        else:
            process = Process.from_description(described, arrays)
            encoded = sum(len(view.encoder.positions) for view in kernels.views if isinstance(view.encoder, Scales))
            if not Process.rows_of(fit.views).shape[1] == 2 * encoded == 2 * len(arrays["is_category"]):
                raise ValueError("the compiled loops would read past their arrays")
        fit.fits[fit.every] = Fitted(process, arrays["errors"], recall=document.get("recall", 0.0))
        return cls(kernels, fit, arrays["support"], document.get("doubts_unknown", False))
