"""MKLClassifierCV."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata

from dmckp.errors import ConvergenceWarning, InputError
from dmckp.learners import Learner
from dmckp.models import targets
from dmckp.models.base import BaseMKL
from dmckp.models.scoring import metric_for
from dmckp.runtime.jobs import Pool
from dmckp.selection.grid import Grid
from dmckp.selection.path import Recipe
from dmckp.selection.problem import Problem
from dmckp.selection.search import Choice, Search


class MKLClassifierCV(BaseMKL):
    """`MKLClassifier` with λ and C chosen by cross-validation, along warm-started paths.

    Scaling and binning are fitted on each fold's training rows, and precomputed kernels are sliced on both
    axes. Of equal scores the simplest candidate wins: the least depth, the greatest λ, the least C. The model
    is then fitted on all rows.

    Parameters
    ----------
    Cs : by default 0.1, 1, ..., 10000.
    lams : for a learner that has a λ; by default 0, 0.1, ..., 1.
    depths : greatest degrees to choose from; by default all kernels are used.
    cv : a number of folds, a splitter, or pairs of row positions; by default five shuffled stratified folds.
    scoring : a name that scikit-learn knows, or a scorer(estimator, X, y); by default accuracy. A scorer's X
        only stands for the held-out rows, to be passed on to the estimator.

    The other parameters and attributes are those of `MKLClassifier`.

    Attributes
    ----------
    best_params_, best_score_ : the chosen settings, and their mean score.
    cv_results_ : every candidate's scores, as a dict of columns like `GridSearchCV`'s.
    """

    def __init__(
        self,
        kernels: Any = "auto",
        learner: Learner | None = None,
        *,
        Cs: Sequence[float] | None = None,
        lams: Sequence[float] | None = None,
        depths: Sequence[int] | None = None,
        cv: Any = None,
        scoring: Any = None,
        multiclass: str = "ovo",
        machine: str = "svm",
        class_weight: Any = None,
        probability: bool = False,
        solver: str = "compiled",
        memory_limit: str | None = None,
        client: Any = None,
    ) -> None:
        self.kernels, self.learner, self.multiclass = kernels, learner, multiclass
        self.Cs, self.lams, self.depths, self.cv, self.scoring = Cs, lams, depths, cv, scoring
        self.machine, self.class_weight, self.probability = machine, class_weight, probability
        self.solver, self.memory_limit, self.client = solver, memory_limit, client

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold. Scores are not weighted."""
        return self._fit(X, y, sample_weight, groups)

    def _choose(self, problem: Problem, rows: np.ndarray, groups: Any, pool: Pool) -> tuple[Recipe, float]:
        given: dict[str, Any] = {"C": self.Cs, "lam": self.lams, "depth": self.depths}
        grid = Grid(**{name: np.asarray(values).tolist() for name, values in given.items() if values is not None})
        folds = targets.folds(self.cv, problem.labels, rows, groups)
        recipes = grid.recipes(self._learner(), self.machine)
        search = Search(folds, self._tasks(), problem.classes, recipes, np.array(grid.C))
        choice = search.choose(pool.run_all(search.jobs("search", problem, metric_for(self.scoring, self.classes_))))
        if np.isnan(choice.means).all():
            raise InputError("No fold could be scored, perhaps since each lacks a class. Use other folds or scoring.")
        if not choice.converged.all():
            message = "A solver reached its cap for some candidates: see cv_results_['converged']."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self.cv_results_ = _results(search, choice)
        self.best_index_ = choice.recipe * len(grid.C) + choice.cost
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(choice.means[choice.recipe, choice.cost])
        return search.recipes[choice.recipe], grid.C[choice.cost]


def _results(search: Search, choice: Choice) -> dict[str, Any]:
    params = [recipe.params | {"C": cost} for recipe in search.recipes for cost in search.costs.tolist()]
    scores, means = choice.scores.reshape(len(search.folds), -1), choice.means.ravel()
    return {
        "params": params,
        **{f"param_{name}": np.array([each[name] for each in params]) for name in params[0]},
        **{f"split{k}_test_score": fold for k, fold in enumerate(scores)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=0),
        "rank_test_score": rankdata(-np.nan_to_num(means.round(12), nan=-np.inf), "min").astype(int),
        "converged": choice.converged.ravel(),
    }
