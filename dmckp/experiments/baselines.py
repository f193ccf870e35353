"""The scikit-learn estimators that experiments compare, each with a grid."""

import itertools
import pkgutil
from dataclasses import field
from typing import Annotated, Any

from pydantic import Field

from dmckp.errors import InputError
from dmckp.fitting.estimator_method import Estimator, EstimatorMethod
from dmckp.settings import check_choice, code_behind
from dmckp.tasks import Task
from dmckp.validation import must_be, validated

_WORDS = {"classification": "classifier", "regression": "regressor"}  # scikit-learn's
Values = Annotated[list[Any], Field(min_length=1), must_be("a list of values, such as [1, 10]")]


@validated
class Baseline:
    estimator: str  # such as sklearn.svm.SVC
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, Values] = field(default_factory=dict)  # of equal scores, the first candidate wins

    def check(self) -> str:
        """Returns its type."""
        from sklearn.utils import get_tags

        if (found := get_tags(model := self.build({}, 0)).estimator_type) not in _WORDS.values():
            raise InputError(f"{self.estimator} is no classifier or regressor. Name one, such as sklearn.svm.SVC.")
        for name in self.grid:
            check_choice(f"parameter of {self.estimator} called", name, model.get_params())
        return found

    def method(self, task: Task, seed: int) -> EstimatorMethod:
        if self.check() != _WORDS[task.kind]:
            raise InputError(f"{self.estimator} is no {_WORDS[task.kind]}, which {task.kind} needs. Name one.")
        candidates = [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]
        names = [{"settings": ", ".join(f"{name}={value}" for name, value in each.items())} for each in candidates]
        estimators = [Estimator(name, self.build(each, seed)) for name, each in zip(names, candidates, strict=True)]
        return EstimatorMethod(task, estimators)

    def describe(self, seed: int) -> list[Any]:
        """What enters a cell's key."""
        code = code_behind([] if self.estimator.startswith("sklearn.") else [self.estimator])
        return [vars(self), list(self.grid), seed, *code]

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


def baselines(task: str) -> dict[str, Baseline]:
    word = _WORDS[task].capitalize()
    return {
        "forest": Baseline(
            f"sklearn.ensemble.RandomForest{word}",
            {"n_estimators": 200},
            {"min_samples_leaf": [4, 1], "max_features": ["sqrt", 0.3]},
        ),
        "boosting": Baseline(
            f"sklearn.ensemble.HistGradientBoosting{word}",
            {"min_samples_leaf": 5, "l2_regularization": 1.0, "early_stopping": False},
            {"max_leaf_nodes": [4, 31], "learning_rate": [0.05, 0.25]},
        ),
    }
