"""Methods that are scikit-learn estimators."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dmckp.fitting.folds import Fold
from dmckp.fitting.method import Method, Sweep
from dmckp.fitting.problem import Problem
from dmckp.kernels import RBF
from dmckp.stack import Resources
from dmckp.views.view import View, take_rows


class Estimator(NamedTuple):
    params: dict[str, Any]
    estimator: Any


class EstimatorMethod(Method):
    """They get numbers standardised, with the median for missing ones, and categories one-hot."""

    def sweep(self, fold: Fold, problem: Problem, resources: Resources) -> Sweep:
        from sklearn.base import clone
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils import get_tags
        from threadpoolctl import threadpool_limits

        table, fitted, converged = problem.data.table, [], []
        view = View(RBF([1.0])).fit(take_rows(table, fold.train))
        train, held_out = (view.encode(take_rows(table, rows)).matrix for rows in fold)
        if sparse.issparse(train) and not get_tags(self.candidates[0].estimator).input_tags.sparse:
            train, held_out = train.toarray(), held_out.toarray()
        with threadpool_limits(1), warnings.catch_warnings(record=True, action="always") as caught:
            for _, estimator in self.candidates:
                fitted.append(clone(estimator).fit(train, problem.labels[fold.train]))
                converged.append([not any(issubclass(each.category, ConvergenceWarning) for each in caught)])
                caught.clear()
            return Sweep(self.task.outputs_of(fitted, held_out), np.array(converged))

    def seconds(self, train: int, held_out: int) -> float:
        return 0.2 + 1e-4 * train * self.task.width
