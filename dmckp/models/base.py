"""What both estimators share: fitting at chosen settings, predicting, and saving."""

import copy
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dmckp.errors import ConvergenceWarning, InputError
from dmckp.fitting.machine import MACHINES
from dmckp.fitting.path import Recipe
from dmckp.fitting.problem import Problem
from dmckp.fitting.sweep import Fold, Swept, sweep
from dmckp.kernels import Family
from dmckp.learners import EasyMKL, Learner
from dmckp.models import model_file, targets
from dmckp.models.machines import Trained, training_job
from dmckp.models.precomputed import MatrixInput, Precomputed
from dmckp.models.rules import RuleBook
from dmckp.models.table_input import Automatic, TableInput
from dmckp.runtime.connect import pool_on
from dmckp.runtime.jobs import Job, Pool
from dmckp.runtime.options import RuntimeOptions, resources_within
from dmckp.settings import check_choice
from dmckp.stack import Resources
from dmckp.stack.resources import SOLVERS
from dmckp.tasks.calibration import Calibration, calibrate
from dmckp.tasks.decomposition import DECOMPOSITIONS, BinaryTask, Tally, binary_tasks

PREDICTION_MEMORY = 512 << 20
MOST_NODES = 100_000  # of a search for rules: some seconds
_LOG = logging.getLogger("dmckp")


class Chosen(NamedTuple):
    """The settings to fit with."""

    recipe: Recipe
    cost: float
    calibrates: bool
    search: dict[str, Any]  # the attributes that say how they were chosen


def _calibrates(model: "BaseMKL") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True, given before fit.")
    return True


class BaseMKL(ClassifierMixin, BaseEstimator):
    kernels: Any
    learner: Learner | None
    multiclass: str
    machine: str
    class_weight: Any
    probability: bool
    solver: str
    memory_limit: str | None
    client: Any

    def _choose(self, problem: Problem, classes: np.ndarray, table: Any, folds: Any, pool: Pool) -> Chosen:
        raise NotImplementedError

    def _fit(self, features: Any, y: Any, sample_weight: Any, groups: Any = None) -> Self:
        check_choice("value of multiclass", self.multiclass, DECOMPOSITIONS)
        check_choice("machine", self.machine, MACHINES)
        check_choice("solver", self.solver, SOLVERS)
        with self._pool() as pool:
            reader, data = self._plan_input(features, pool.resources)
            size = reader.width if isinstance(reader, MatrixInput) else data.shape[0]
            classes, labels = targets.classes_and_labels(y, size)
            row_weights = targets.row_weights(classes, labels, self.class_weight, sample_weight)
            rows = np.arange(size) if row_weights is None else np.flatnonzero(row_weights)
            fixed, per_fold = reader.kernels(data, rows, pool.resources)
            _LOG.info("Using %s.", reader.reason)
            tasks = binary_tasks(len(classes), self.multiclass)
            final = Problem(fixed, labels, len(classes), row_weights)
            final.footprint(len(rows), tasks, pool.resources).require("This fit")
            validated = Problem(per_fold, labels, len(classes), row_weights, with_margins=True)
            folds = cache(partial(targets.folds, getattr(self, "cv", None), labels, rows, groups))
            table = None if isinstance(reader, MatrixInput) else data
            recipe, cost, calibrates, search = self._choose(validated, classes, table, folds, pool)
            (trained,) = pool.run_all([training_job(final, rows, tasks, recipe, cost)])
            calibration = None
            if calibrates:
                own_folds = targets.folds(None, labels, rows, groups)
                calibration = _calibrate(validated, own_folds, tasks, recipe, cost, pool)
        if calibration and len(classes) == 2:  # the bias takes the offsets, so that a decision stays a plain sum
            trained.biases = trained.biases + np.diff(calibration.offsets)
            calibration = calibration._replace(offsets=np.zeros(2))
        reader.keep_only(trained.support, rows, labels)
        if not trained.converged:
            message = "A solver reached its cap, so the model may be inexact. A smaller C or a larger lam is easier."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._adopt(reader, trained, classes, calibration, recipe.learner, cost, search)

    def _adopt(
        self,
        reader: Any,
        trained: Trained,
        classes: np.ndarray,
        calibration: Calibration | None,
        learner: Learner,
        cost: float,
        search: dict[str, Any],
    ) -> Self:
        """Nothing is set before this, so a fit that fails leaves the earlier model whole."""
        for name in getattr(self, "_search", ()):
            delattr(self, name)
        for name, value in search.items():
            setattr(self, name, value)
        self._reader, self._trained, self._calibration, self._search = reader, trained, calibration, search
        self.classes_, self.learner_, self.C_ = classes, learner, cost
        self.kernels_, self.kernels_reason_ = reader.chosen, reader.reason
        self.weights_, self.kernel_names_ = trained.weights, trained.kernel_names
        self.support_, self.intercept_ = trained.support, trained.biases
        self.converged_, self.flags_ = trained.converged, trained.flags
        self.n_features_in_ = reader.width
        if reader.names:
            self.feature_names_in_ = np.array(reader.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @property
    def dual_coef_(self) -> np.ndarray:
        check_is_fitted(self)
        return self._trained.coefficients.toarray()

    @property
    def weight_table_(self) -> pd.DataFrame:
        """`weights_`, with the classes of each binary task down and the kernels' names across."""
        check_is_fitted(self)
        names = [task.names(list(self.classes_)) for task in self._trained.tasks]
        index = pd.MultiIndex.from_tuples(names, names=["positive", "negative"])
        return pd.DataFrame(self.weights_, index, self.kernel_names_, copy=True)

    def decision_function(self, X: Any, diagonals: Any = None) -> np.ndarray:
        """For two classes, the score of `classes_[1]`; for more, a column for each class."""
        return np.concatenate(list(self._decisions(X, diagonals)))

    def predict(self, X: Any, diagonals: Any = None) -> np.ndarray:
        """The labels, as they were given to `fit`. `diagonals` is for `Precomputed(normalise=True)`."""
        codes = [each.argmax(axis=1) if each.ndim > 1 else (each > 0) * 1 for each in self._decisions(X, diagonals)]
        return self.classes_[np.concatenate(codes)]

    @available_if(_calibrates)
    def predict_proba(self, X: Any, diagonals: Any = None) -> np.ndarray:
        """Calibrated probabilities, a column for each of `classes_`."""
        check_is_fitted(self)
        if self._calibration is None:
            raise InputError("This model was fitted without probabilities. Fit it again with probability=True.")
        return np.concatenate([self._calibration.probabilities(each.margins()) for each in self._tallies(X, diagonals)])

    def rules(
        self, top: int | None = 20, degree: int | None = None, *, label: Any = None, max_nodes: int = MOST_NODES
    ) -> pd.DataFrame:
        """The heaviest AND-rules of a conjunctive model: of any degree or one, for any class or for `label`.

        A rule adds its `weight` to the decision value of each row that satisfies it, and so speaks for `class`
        and `against` another. `coverage` is the share of those classes' training rows that satisfy it, and
        `precision` the share of these that have its class. The search is exact unless it exceeds `max_nodes`:
        then it warns, and `attrs["complete"]` is False. `top=None` lists every rule.
        """
        check_is_fitted(self)
        return RuleBook.of(self._reader, self._trained, self.classes_).heaviest(top, degree, label, max_nodes)

    def explain(
        self,
        row: Any,
        top: int | None = 20,
        degree: int | None = None,
        *,
        label: Any = None,
        max_nodes: int = MOST_NODES,
    ) -> pd.DataFrame:
        """As `rules`, for those that one new row satisfies. With more than two classes, those about the predicted one.

        `attrs` has the `prediction`, and for two classes the `bias` and the `decision`, which is the bias plus
        the weights of all the row's rules.
        """
        check_is_fitted(self)
        book = RuleBook.of(self._reader, self._trained, self.classes_)
        if isinstance(row, pd.Series):
            row = pd.DataFrame([row.to_dict()])
        row = np.array([row], object) if np.ndim(row) == 1 else row
        predictions = self.predict(row).tolist()
        if len(predictions) != 1:
            raise InputError(f"One row is explained at a time, not {len(predictions)}. Pass one, like X.iloc[[0]].")
        bits = book.reader.views[0].encode(book.reader.aligned(row, type(self).__name__))
        table = book.heaviest(top, degree, label, max_nodes, bits, about=predictions[0])
        table.attrs["prediction"] = predictions[0]
        if len(self.classes_) == 2:
            table.attrs |= {"bias": float(self.intercept_[0]), "decision": float(self.decision_function(row)[0])}
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, atomically. `dmckp.load_model` reads it."""
        check_is_fitted(self)
        described, arrays = self._reader.describe()
        trained = {name: getattr(self._trained, name) for name in ("tasks", "kernel_names", "converged", "flags")}
        arrays |= {name: getattr(self._trained, name) for name in ("weights", "support", "biases")}
        arrays |= {
            f"coefficients.{name}": getattr(self._trained.coefficients, name) for name in model_file.SPARSE_PARTS
        }
        document = {
            "input": {"kind": "matrices" if isinstance(self._reader, MatrixInput) else "table", **described},
            "trained": trained,
            "classes": targets.describe_classes(self.classes_),
            "temperatures": self._calibration and self._calibration.temperatures,
            "offsets": self._calibration and self._calibration.offsets,
            "probability": self.probability and self._calibration is not None,
            "class_weight": list(weights.items()) if isinstance(weights := self.class_weight, dict) else weights,
            "search": self._search,
            "learner": self.learner_,
            "C": self.C_,
            "multiclass": self.multiclass,
            "machine": self.machine,
        }
        model_file.write(path, document, arrays)

    def set_params(self, **params: Any) -> Self:
        """The defaults are spelt None and "auto", but their settings can be tuned all the same."""
        nested = {name.split("__")[0] for name in params if "__" in name}
        if "learner" in nested and params.get("learner", self.learner) is None:
            params["learner"] = EasyMKL()
        kernels = params.get("kernels", self.kernels)
        if "kernels" in nested and isinstance(kernels, str):
            params["kernels"] = (Family.kinds | Precomputed.kinds).get(kernels, Automatic)()
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trained")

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
        return (self.learner or EasyMKL()).replace()

    def _precomputed(self) -> Precomputed | None:
        if isinstance(self.kernels, str) and self.kernels == "precomputed":
            return Precomputed()
        return self.kernels if isinstance(self.kernels, Precomputed) else None

    def _plan_input(self, features: Any, resources: Resources) -> tuple[Any, Any]:
        if settings := self._precomputed():
            return MatrixInput.plan(settings.replace(), features, resources)
        return TableInput.plan(self.kernels, features)

    @contextmanager
    def _pool(self) -> Iterator[Pool]:
        options = RuntimeOptions(workers=0, memory_limit=self.memory_limit)
        if isinstance(self.client, Pool):  # a command's, which the command closes
            yield self.client
        elif self.client is None:
            yield Pool(resources_within(options.limit, self.solver))
        else:
            with closing(pool_on(self.client, options, self.solver, _LOG.warning)) as pool:
                yield pool

    def _decisions(self, features: Any, diagonals: Any) -> Iterator[np.ndarray]:
        for tally in self._tallies(features, diagonals):
            offsets = self._calibration.offsets if self._calibration else np.zeros(1)
            yield tally.margins() + offsets if offsets.any() else tally.decisions()

    def _tallies(self, features: Any, diagonals: Any) -> Iterator[Tally]:
        check_is_fitted(self)
        trained = self._trained
        limit = RuntimeOptions(memory_limit=self.memory_limit).limit if self.memory_limit else 2 * PREDICTION_MEMORY
        resources = Resources(min(resources_within(limit).memory, PREDICTION_MEMORY))
        for products in self._reader.products(features, trained, resources, diagonals, type(self).__name__):
            tally = Tally(len(self.classes_), with_margins=True)
            for task, own, bias in zip(trained.tasks, products, trained.biases, strict=True):
                tally.add(task, own, np.array(bias))
            yield tally


def _calibrate(
    problem: Problem, folds: list[Fold], tasks: list[BinaryTask], recipe: Recipe, cost: float, pool: Pool
) -> Calibration:
    parts = [partial(sweep, fold, tasks, [recipe], np.array([cost])) for fold in folds]
    size = problem.plane_bytes(len(folds[0].train), tasks)
    return pool.run_all([Job("calibrate", problem, parts, partial(_calibration, folds), plane_bytes=size)])[0]


def _calibration(folds: list[Fold], problem: Problem, sweeps: list[Swept]) -> Calibration:
    rows = np.concatenate([fold.held_out for fold in folds])
    margins = np.concatenate([swept.tally.margins()[0, 0] for swept in sweeps])
    weights = None if problem.row_weights is None else problem.row_weights[rows]
    return calibrate(margins, problem.labels[rows], weights)
