"""Methods that are scikit-learn estimators with a grid, and their cells."""

import itertools
import pkgutil
import warnings
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.errors import InputError
from dmckp.experiments.cell import Cell, Steps, tested
from dmckp.experiments.kernel_set import table_fingerprint
from dmckp.fitting.search import Choice, only
from dmckp.fitting.sweep import Fold
from dmckp.kernels import RBF
from dmckp.runtime.jobs import Job
from dmckp.settings import check_choice, code_behind
from dmckp.stack import Resources
from dmckp.tasks.decomposition import Tally, binary_tasks
from dmckp.tasks.metrics import METRICS
from dmckp.views.dataset import Dataset
from dmckp.views.view import View, take_rows


@dataclass(frozen=True)
class Baseline:
    """It gets numbers standardised, with the median for missing ones, and categories one-hot."""

    estimator: str  # such as sklearn.svm.SVC
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)  # of equal scores, the first candidate wins

    def check(self) -> None:
        from sklearn.base import is_classifier

        if not isinstance(self.params, dict) or not isinstance(self.grid, dict):
            raise InputError("An estimator's params and grid must be tables, such as grid = { C = [1, 10] }.")
        for name, values in self.grid.items():
            if not isinstance(values, list) or not values:
                raise InputError(f"The grid's {name} must be a list of values, such as [1, 10], not {values!r}.")
        if not is_classifier(model := self.build({}, 0)):
            raise InputError(f"{self.estimator} is no classifier. Name one, such as sklearn.svm.SVC.")
        for name in self.grid:
            check_choice(f"parameter of {self.estimator} called", name, model.get_params())

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]

    def build(self, candidate: dict[str, Any], seed: int) -> Any:
        from sklearn.base import BaseEstimator

        try:
            kind = pkgutil.resolve_name(self.estimator)
            if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
                raise TypeError("it is no scikit-learn estimator")
            model = kind(**self.params).set_params(**candidate)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(f"Cannot make {self.estimator}: {error}. Check its full name and its params.") from None
        return model.set_params(random_state=seed) if model.get_params().get("random_state", 0) is None else model


BASELINES = {
    "forest": Baseline(
        "sklearn.ensemble.RandomForestClassifier",
        {"n_estimators": 200},
        {"min_samples_leaf": [4, 1], "max_features": ["sqrt", 0.3]},
    ),
    "boosting": Baseline(
        "sklearn.ensemble.HistGradientBoostingClassifier",
        {"min_samples_leaf": 5, "l2_regularization": 1.0, "early_stopping": False},
        {"max_leaf_nodes": [4, 31], "learning_rate": [0.05, 0.25]},
    ),
}


@dataclass(eq=False)
class BaselineCell(Cell):
    baseline: Baseline
    seed: int

    @cached_property
    def key(self) -> str:
        baseline = self.baseline
        code = code_behind([] if baseline.estimator.startswith("sklearn.") else [baseline.estimator])
        return self._key_of(table_fingerprint(self.dataset), vars(baseline), list(baseline.grid), self.seed, *code)

    @property
    def cost(self) -> float:
        return self.task_count * self._fit_seconds

    @property
    def task_count(self) -> int:
        return len(self.baseline.candidates) * len(self.split.validation) + 1

    def steps(self, resources: Resources) -> Steps:
        candidates, folds = self.baseline.candidates, self.split.validation
        values = yield [
            self._job(f"{k}-{c}", fold, each) for k, fold in enumerate(folds) for c, each in enumerate(candidates)
        ]
        scores = np.reshape([value["score"] for value in values], (len(folds), -1, 1))
        converged = np.asarray(np.reshape([value["converged"] for value in values], scores.shape).all(axis=0))
        choice = Choice.best(scores, converged)
        (record,) = yield [self._job("test", self.split.final, candidates[choice.recipe])]
        named = [{"settings": ", ".join(f"{name}={value}" for name, value in each.items())} for each in candidates]
        return self._record(record | {"kernels": [], "weights": [], "tasks": []}, choice, named, [None])

    @property
    def _fit_seconds(self) -> float:
        return 0.2 + 1e-4 * len(self.split.final.train) * self.classes

    def _job(self, name: str, fold: Fold, candidate: dict[str, Any]) -> Job:
        part = partial(_fit_and_score, self.baseline.build(candidate, self.seed), fold, self.metric, name == "test")
        return Job(f"{self.key}-{name}", self.dataset, [part], only, self._fit_seconds)


def _fit_and_score(
    model: Any, fold: Fold, metric: str, is_final: bool, dataset: Dataset, _: Resources
) -> dict[str, Any]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import get_tags
    from threadpoolctl import threadpool_limits

    view = View(RBF([1.0])).fit(take_rows(dataset.table, fold.train))
    train, held_out = (view.encode(take_rows(dataset.table, rows)).matrix for rows in fold)
    if sparse.issparse(train) and not get_tags(model).input_tags.sparse:
        train, held_out = train.toarray(), held_out.toarray()
    with warnings.catch_warnings(record=True, action="always") as caught, threadpool_limits(1):
        scores = _class_scores(model.fit(train, dataset.labels[fold.train]), held_out, len(dataset.classes))
    tally = Tally(len(dataset.classes))
    for task in binary_tasks(tally.classes, "ovr"):
        own = scores[:, task.positive] - (0 if task.negative is None else scores[:, task.negative])
        tally.add(task, own[None, None], np.zeros((1, 1)))
    converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught or [])
    if is_final:
        return tested(tally, fold.held_out, dataset.labels, metric) | {"converged": converged}
    return {"score": METRICS[metric](tally, dataset.labels[fold.held_out])[0, 0], "converged": converged}


def _class_scores(model: Any, rows: Any, classes: int) -> np.ndarray:
    """(rows, classes). A class that training lacked comes last."""
    if hasattr(model, "decision_function"):
        known = model.decision_function(rows)
        known = np.column_stack([-known, known]) / 2 if known.ndim == 1 else known
    else:
        known = (
            model.predict_proba(rows)
            if hasattr(model, "predict_proba")
            else model.predict(rows)[:, None] == model.classes_
        )
    scores = np.full((len(known), classes), float(known.min()) - 1)
    scores[:, model.classes_] = known
    return scores
