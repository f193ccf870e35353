"""What the papers' estimators share: a kernel machine for each subproblem, on kernels that a learner weighs."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dmckp.errors import ConvergenceWarning, InputError
from dmckp.kernels import Family
from dmckp.learners import Learner
from dmckp.models import model_file
from dmckp.models.base import BaseModel, views_set
from dmckp.models.fitted import FittedModel
from dmckp.models.importances import shuffled_importances
from dmckp.models.training import Training
from dmckp.runtime.jobs import Pool
from dmckp.runtime.options import RuntimeOptions, resources_within
from dmckp.stack import Resources
from dmckp.views.automatic import Automatic
from dmckp.views.dataset import Dataset
from dmckp.views.matrix_kernels import Precomputed
from dmckp.views.spec import KernelSpec
from dmckp.views.table_kernels import TableKernels, TableSpec

PREDICTION_MEMORY = 512 << 20
_LOG = logging.getLogger("dmckp")


class BaseMKL(BaseModel):
    _default_learner: ClassVar[type[Learner]]
    _model: FittedModel
    learner: Learner | None

    def _train(self, training: Training) -> tuple[FittedModel, dict[str, Any]]:
        """The model, and the attributes that say how it was chosen."""
        raise NotImplementedError

    def fit_dataset(
        self, data: Dataset, pool: Pool, cubes: RuntimeOptions | None = None, spec: KernelSpec | None = None
    ) -> Self:
        spec = spec or TableSpec.of(self.kernels, data.table, data.schema)
        _LOG.info("Using %s.", spec.reason)
        model, found = self._train(Training(self._weighted(data), spec, pool, cubes))
        self._warn_unless(model.trained.converged)
        return self._adopt(model, found)

    def _adopt(self, model: FittedModel, found: dict[str, Any]) -> Self:
        self._keep(model, found)
        trained, self.has_probabilities_ = model.trained, model.calibration is not None
        self.weights_, self.kernel_names_ = trained.weights, trained.kernel_names
        self.support_, self.intercept_ = trained.support, trained.biases
        self.converged_, self.flags_ = trained.converged, trained.flags
        return self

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

    def _describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        document, arrays = super()._describe()
        search = {name: value for name, value in self._found.items() if name in model_file.SEARCH}
        document |= {"learner": self._found["learner_"], "search": search}
        views = kernels.views if isinstance(kernels := self._model.kernels, TableKernels) else []
        used: list[Any] = [self._found["learner_"], *(view.family for view in views)]
        own = {each.kind: type(each).__module__ for each in used if not type(each).__module__.startswith("dmckp.")}
        return document | ({"plugins": own} if own else {}), arrays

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

    def _learner(self) -> Learner:
        if self.learner is not None and not isinstance(self.learner, Learner):
            raise InputError(f"learner must be a learner such as EasyMKL(lam=0.1), not {self.learner!r}.")
        return (self.learner or self._default_learner()).replace()

    def _outputs(self, X: Any, diagonals: Any) -> Iterator[Any]:
        check_is_fitted(self)
        limit = RuntimeOptions(memory_limit=self.memory_limit).limit if self.memory_limit else 2 * PREDICTION_MEMORY
        resources = Resources(min(resources_within(limit).memory, PREDICTION_MEMORY))
        return self._model.outputs(X, resources, diagonals, type(self).__name__)

    @staticmethod
    def _warn_unless(converged: bool) -> None:
        if not converged:
            message = "A solver reached its cap, so the model may be inexact. Try a smaller C, or a larger lam or ridge"
            warnings.warn(f"{message}.", ConvergenceWarning, stacklevel=5)
