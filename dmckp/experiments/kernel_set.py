"""One family's kernels on one dataset, as the cells of a run share them."""

from functools import cached_property

import numpy as np
import pandas as pd

from dmckp.cube.build import Blueprint
from dmckp.cube.sources import source_for
from dmckp.fitting.problem import FixedKernels, Problem, RefittedKernels
from dmckp.kernels import Family
from dmckp.kernels.family import DirectFamily
from dmckp.runtime.jobs import Job
from dmckp.runtime.options import RuntimeOptions
from dmckp.settings import code_behind, fingerprint, to_json
from dmckp.stack import source_of
from dmckp.views.dataset import Dataset
from dmckp.views.view import View


class KernelSet:
    """A cube, if every split has the same features; else stacks that are made anew for each fold."""

    def __init__(self, dataset: Dataset, family: Family, preprocess: str, options: RuntimeOptions) -> None:
        self.dataset, self.options = dataset, options
        self.declared = View(family)
        view = self.declared.fit(dataset.table)
        self.family = view.family
        self.blueprint = None
        assert view.encoder is not None
        is_shared = preprocess == "table" or not view.encoder.learns_from_rows
        self.features = view.encode(dataset.table) if is_shared else None
        if self.features is not None and not isinstance(family, DirectFamily):
            self.blueprint = Blueprint.in_cache(options.cache_url, view.family, self.features)
        content = table_fingerprint(dataset) if self.features is None else self.features.fingerprint
        # The stored planes round differently from `dot`, so their results are not interchanged.
        self.key = fingerprint(content, dataset.labels, family, options.cube == "full", *code_behind(family.code))
        self._problems: dict[str, Problem] = {}

    @cached_property
    def build_job(self) -> Job | None:
        if self.blueprint is None:
            return None
        # Fits mend the tiles that they read; these they will not read.
        unread = self.options.cube != "full" and self.blueprint.features.is_quick
        return self.blueprint.job(self.options.cube, self.dataset.name, mend=unread)

    def problem(self, derived: Family | None, cache_bytes: int) -> Problem:
        """On the family itself, or on another one that is derived from the same dot products."""
        name = to_json([derived, cache_bytes])
        if name not in self._problems:
            self._problems[name] = Problem(
                self._kernels(derived, cache_bytes), self.dataset.labels, len(self.dataset.classes)
            )
        return self._problems[name]

    def _kernels(self, derived: Family | None, cache_bytes: int) -> FixedKernels | RefittedKernels:
        if self.features is None:
            return RefittedKernels(self.dataset.table, [self.declared], derived)
        family = derived or self.family
        if self.blueprint is None or isinstance(family, DirectFamily):
            return FixedKernels([source_of(family, self.features)], family.has_identity)
        return FixedKernels([source_for(self.blueprint, family, self.options.cube, cache_bytes)], family.has_identity)


def table_fingerprint(dataset: Dataset) -> str:
    rows: np.ndarray = pd.util.hash_pandas_object(dataset.table, index=False).to_numpy()
    return fingerprint(rows, [str(dtype) for dtype in dataset.table.dtypes], dataset.labels)
