"""What all estimators share: scikit-learn's conventions around a fitted model."""

import copy
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from dmckp.data.schema import Schema
from dmckp.data.summary_rows import summaries_in
from dmckp.data.tables import Table, as_table
from dmckp.errors import ConvergenceWarning, InputError
from dmckp.io import ReadOptions
from dmckp.kernels import Family
from dmckp.learners import Learner
from dmckp.models import model_file
from dmckp.models.fitted import FittedModel
from dmckp.models.importances import shuffled_importances
from dmckp.models.substructures import heaviest
from dmckp.models.training import Training
from dmckp.runtime.connect import pool_on
from dmckp.runtime.jobs import Pool
from dmckp.runtime.options import RuntimeOptions, resources_within
from dmckp.settings.base import check_choice
from dmckp.stack import Resources
from dmckp.stack.resources import SOLVERS
from dmckp.tasks import Task
from dmckp.views.automatic import Automatic, object_columns
from dmckp.views.dataset import Dataset
from dmckp.views.joining import check_order
from dmckp.views.matrix_kernels import MatrixKernels, Precomputed
from dmckp.views.spec import KernelSpec
from dmckp.views.table_kernels import TableKernels, TableSpec, as_column
from dmckp.views.view_spec import with_settings

PREDICTION_MEMORY = 512 << 20
_LOG = logging.getLogger("dmckp")


def views_set(argument: str, views: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters, with those like kernels__mrna__transformer__k worked into a copy of the dict of views."""
    views, prefix = params.get(argument, views), f"{argument}__"
    own = {name.removeprefix(prefix): value for name, value in params.items() if name.startswith(prefix)}
    if not own or not (isinstance(views, dict) or (views == "auto" and all("__" in name for name in own))):
        return params
    rest = {name: value for name, value in params.items() if not name.startswith(prefix)}
    return rest | {argument: with_settings(views if isinstance(views, dict) else {}, own)}


class BaseMKL(BaseEstimator):
    _default_learner: ClassVar[type[Learner]]
    kernels: Any
    learner: Learner | None
    solver: str = "compiled"
    memory_limit: str | None
    client: Any
    reading: ReadOptions | None = None

    def _encode(self, y: Any) -> tuple[Task, np.ndarray]:
        raise NotImplementedError

    def _weighted(self, data: Dataset) -> Dataset:
        return data

    def _train(self, training: Training) -> tuple[FittedModel, dict[str, Any]]:
        """The model, and the attributes that say how it was chosen."""
        raise NotImplementedError

    def _params_to_store(self) -> dict[str, Any]:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> Self:
        check_choice("solver", self.solver, SOLVERS)
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None. Give it the labels.")
        options = RuntimeOptions(workers=0, memory_limit=self.memory_limit)
        with (
            nullcontext(Pool(resources_within(options.limit, self.solver)))
            if self.client is None
            else closing(pool_on(self.client, options, self.solver, _LOG.warning))
        ) as pool:
            if settings := self._precomputed():
                matrices = MatrixKernels.of(settings.replace(), X, pool.resources)
                data = self._dataset(None, matrices.width, y, sample_weight, groups)
                return self.fit_dataset(data, pool, spec=matrices)
            check_order(table := as_table(as_column(X, self.kernels)), y)
            data = self._dataset(None, table.shape[0], y, sample_weight, groups)
            return self.fit_dataset(self._with_table(data, table, np.asarray(y)), pool)

    def _with_table(self, data: Dataset, table: Table, y: np.ndarray) -> Dataset:
        if not isinstance(self.reading, ReadOptions | None):
            raise InputError(
                f"reading must be ReadOptions, such as ReadOptions(numeric=['day']), not {self.reading!r}."
            )
        schema, typed = Schema.fit(table, self.reading, data.labels, object_columns(self._declared_kernels, table))
        if len(totals := summaries_in(table, y)):
            weights = np.ones(len(y)) if data.row_weights is None else data.row_weights
            data = replace(data, row_weights=np.where(np.isin(np.arange(len(y)), totals), 0, weights))
        return replace(data, table=typed, schema=schema)

    @property
    def _declared_kernels(self) -> Any:
        return getattr(self, "views", None) or self.kernels

    def _dataset(self, table: Any, rows: int, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        task, labels = self._encode(y)
        for noun, given in (("label", labels), ("group", labels if groups is None else groups)):
            if len(given) != rows:
                raise InputError(f"There are {rows:,} rows but {len(given):,} {noun}s. Give one {noun} for each row.")
        data = Dataset("The table", table, labels, task, groups=None if groups is None else np.asarray(groups))
        if sample_weight is None:
            return data
        weights = np.array(sample_weight, np.float64)
        if weights.shape not in ((), (rows,)) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise InputError(f"sample_weight must be {rows:,} finite numbers, none of them negative and not all zero.")
        return replace(data, row_weights=weights * np.ones(rows))

    def fit_dataset(
        self, data: Dataset, pool: Pool, cubes: RuntimeOptions | None = None, spec: KernelSpec | None = None
    ) -> Self:
        """The way in for commands, which have their dataset and their pool already, and may ask for cubes."""
        spec = spec or TableSpec.of(self.kernels, data.table, data.schema)
        _LOG.info("Using %s.", spec.reason)
        model, found = self._train(Training(self._weighted(data), spec, pool, cubes))
        self._warn_unless(model.trained.converged)
        return self._adopt(model, found)

    def _adopt(self, model: FittedModel, found: dict[str, Any]) -> Self:
        self._keep(model, found)
        trained = model.trained
        self.weights_, self.kernel_names_ = trained.weights, trained.kernel_names
        self.support_, self.intercept_ = trained.support, trained.biases
        self.converged_, self.flags_ = trained.converged, trained.flags
        return self

    def _keep(self, model: FittedModel, found: dict[str, Any]) -> None:
        """Nothing is set before this, so a fit that fails leaves the earlier model whole."""
        kernels = model.kernels
        for name in getattr(self, "_found", ()):
            delattr(self, name)
        names = {"feature_names_in_": np.array(kernels.names, object)} if kernels.names else {}
        self._model, self._found = model, found | names
        for name, value in self._found.items():
            setattr(self, name, value)
        self.kernels_, self.kernels_reason_, self.n_features_in_ = kernels.chosen, kernels.reason, kernels.width

    @property
    def dual_coef_(self) -> np.ndarray:
        check_is_fitted(self)
        return self._model.trained.coefficients.toarray()

    @property
    def weight_table_(self) -> pd.DataFrame:
        """`weights_`, with the binary tasks or the targets down and the kernels' names across."""
        check_is_fitted(self)
        names = pd.DataFrame(map(self._model.task.name_of, self._model.trained.subproblems))
        return pd.DataFrame(self.weights_, pd.MultiIndex.from_frame(names), self.kernel_names_, copy=True)

    @property
    def view_weights_(self) -> pd.Series:
        """The mean of `weights_`, by view. They shape the kernel, and are no measure of a view's worth."""
        check_is_fitted(self)
        if isinstance(kernels := self._model.kernels, TableKernels):
            return kernels.by_view(self.weights_.mean(axis=0))
        return self.weight_table_.mean().rename("weight").rename_axis("view")

    def kernel_matrix(self, X: Any, Z: Any = None) -> np.ndarray:
        """The learned kernel between the rows of X and those of Z, by default X again: at the mean of `weights_`.

        The identity counts only without Z. On precomputed kernels, X is as for `fit`.
        """
        check_is_fitted(self)
        return self._model.kernels.between(X, Z, self.weights_.mean(axis=0), type(self).__name__)

    def importances(self) -> pd.Series:
        """How far the outputs move when each column is shuffled, as shares, the greatest first.

        On precomputed kernels, those kernels' mean weights.
        """
        check_is_fitted(self)
        if isinstance(kernels := self._model.kernels, TableKernels):
            return self._named(shuffled_importances(self._model, kernels))
        return self.weight_table_.mean().rename("importance").rename_axis("kernel").sort_values(ascending=False)

    def substructures(self, top: int = 20, *, label: Any = None, of: Any = None) -> pd.DataFrame:
        """On graphs, sequences or trees: the patterns, windows or fragments that weigh most, or most for one class.

        A weight is what one occurrence adds to the decision or prediction: of an object of the median size, or of the
        one row `of`. `coverage` is the share of the model's own rows that have it.
        """
        check_is_fitted(self)
        row = None if of is None else self._model.kernels.encoded(of, type(self).__name__)  # type: ignore[attr-defined]
        if row and len(row[0]) != 1:
            raise InputError(f"of must be one row, not {len(row[0]):,}. Give it such as X[3:4].")
        return heaviest(self._model, top, label, row)

    def _named(self, importances: np.ndarray) -> pd.Series:
        columns = pd.Index(self._model.kernels.names or range(len(importances)), name="column")
        return pd.Series(importances, columns, name="importance").sort_values(ascending=False, kind="stable")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, atomically. `dmckp.load_model` reads it."""
        check_is_fitted(self)
        document, arrays = self._model.describe()
        search = {name: value for name, value in self._found.items() if name in model_file.SEARCH}
        document |= self._params_to_store() | {"learner": self._found["learner_"], "search": search}
        used: list[Any] = [
            self._found["learner_"],
            *(view.family for view in getattr(self._model.kernels, "views", ())),
        ]
        own = {each.kind: type(each).__module__ for each in used if not type(each).__module__.startswith("dmckp.")}
        document |= {"plugins": own} if own else {}
        model_file.write(path, document, arrays)

    def set_params(self, **params: Any) -> Self:
        """The defaults are spelt None and "auto", but their settings can be tuned all the same."""
        params = views_set("kernels", self.kernels, params)
        nested = {name.split("__")[0] for name in params if "__" in name}
        if "learner" in nested and params.get("learner", self.learner) is None:
            params["learner"] = self._default_learner()
        kernels = params.get("kernels", self.kernels)
        if "kernels" in nested and isinstance(kernels, str):
            made = {"auto": Automatic(), "precomputed": Precomputed()}
            params["kernels"] = made.get(kernels) or Family.named(kernels)
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.three_d_array = self._precomputed() is not None
        inputs.sparse = True
        inputs.allow_nan = inputs.string = not inputs.pairwise
        return tags

    def __sklearn_clone__(self) -> Self:
        """A client is a live connection: clones share it, and pickles leave it behind."""
        twin = BaseEstimator.__sklearn_clone__(copy.copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return copy.copy(super().__getstate__()) | {"client": None}

    def _learner(self) -> Learner:
        if self.learner is not None and not isinstance(self.learner, Learner):
            raise InputError(f"learner must be a learner such as EasyMKL(lam=0.1), not {self.learner!r}.")
        return (self.learner or self._default_learner()).replace()

    def _precomputed(self) -> Precomputed | None:
        if isinstance(self.kernels, str) and self.kernels == "precomputed":
            return Precomputed()
        return self.kernels if isinstance(self.kernels, Precomputed) else None

    def _outputs(self, X: Any, diagonals: Any) -> Iterator[Any]:
        check_is_fitted(self)
        limit = RuntimeOptions(memory_limit=self.memory_limit).limit if self.memory_limit else 2 * PREDICTION_MEMORY
        resources = Resources(min(resources_within(limit).memory, PREDICTION_MEMORY))
        return self._model.outputs(X, resources, diagonals, type(self).__name__)

    @staticmethod
    def _warn_unless(converged: bool) -> None:
        if not converged:
            message = (
                "A solver reached its cap, so the model may be inexact. Try a smaller C, or a larger lam or ridge."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
