"""What both classifiers share: class weights, decisions, probabilities and rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dmckp.errors import InputError, unknown
from dmckp.fitting.selection import Selection
from dmckp.learners import EasyMKL
from dmckp.models.base import BaseMKL
from dmckp.models.fitted import FittedModel
from dmckp.models.rules import RuleBook
from dmckp.models.training import Training
from dmckp.settings.base import check_choice
from dmckp.tasks import Classification, Task
from dmckp.tasks.decomposition import DECOMPOSITIONS
from dmckp.views.dataset import Dataset

MOST_NODES = 100_000  # of a search for rules: some seconds


def encode_classes(y: Any) -> tuple[Classification, np.ndarray]:
    if isinstance(y, list) and len(set(map(type, y))) > 1:  # numpy would turn 1 and NaN into text
        y = pd.Series(y)
    values = np.asarray(y)
    return Classification.encode(values if values.ndim == 1 else column_or_1d(values, warn=True))


def class_weighted(data: Dataset, class_weight: Any) -> Dataset:
    labels, known = data.labels, data.classes
    if class_weight is None and data.row_weights is None:
        return data
    weights = np.ones(len(labels)) if data.row_weights is None else data.row_weights.copy()
    if isinstance(class_weight, dict):
        # A fold may lack a class; a misspelt one leaves another without its weight.
        if any(label not in class_weight for label in known):
            for label in class_weight.keys() - set(known):
                raise unknown("class", label, known)
        shares = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
        if not (np.isfinite(shares) & (shares >= 0)).all():
            raise InputError(f"class_weight must hold finite numbers, none of them negative, not {class_weight}.")
        weights *= shares[labels]
    elif class_weight == "balanced":
        totals = np.bincount(labels, weights)
        weights *= weights.sum() / len(known) / np.where(totals > 0, totals, 1)[labels]
    elif class_weight is not None:
        raise InputError(f'class_weight must be "balanced" or a dict of labels and weights, not {class_weight!r}.')
    if len(np.unique(labels[weights > 0])) < 2:
        raise InputError("The weights are zero for all rows, or for all but one class. At least two classes need some.")
    return replace(data, row_weights=weights)


def stored_class_weight(class_weight: Any) -> Any:
    """A dict as pairs, since JSON would turn its labels into text."""
    return list(class_weight.items()) if isinstance(class_weight, dict) else class_weight


def class_weight_in(document: dict[str, Any]) -> Any:
    stored = document.get("class_weight")
    return dict(stored) if isinstance(stored, list) else stored


def _calibrates(model: "BaseClassifier") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True, given before fit.")
    return True


class BaseClassifier(ClassifierMixin, BaseMKL):
    _default_learner = EasyMKL
    multiclass: str
    machine: str
    class_weight: Any
    probability: bool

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
        if (calibration := self._model.calibration) is None:
            raise InputError("This model was fitted without probabilities. Fit it again with probability=True.")
        return np.concatenate([calibration.probabilities(each.margins()) for each in self._outputs(X, diagonals)])

    def rules(
        self, top: int | None = 20, degree: int | None = None, *, label: Any = None, max_nodes: int = MOST_NODES
    ) -> pd.DataFrame:
        """The heaviest AND-rules of a conjunctive model: of any degree or one, for any class or for `label`.

        A rule adds its `weight` to the decision value of each row that satisfies it, and so speaks for `class`
        and `against` another. `coverage` is the share of those classes' training rows that satisfy it, and
        `precision` the share of these that have its class. The search is exact unless it exceeds `max_nodes`:
        then it warns, and `attrs["complete"]` is False. `top=None` lists every rule.
        """
        return self._rule_book().heaviest(top, degree, label, max_nodes)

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
        book = self._rule_book()
        if isinstance(row, pd.Series):
            row = pd.DataFrame([row.to_dict()])
        row = np.array([row], object) if np.ndim(row) == 1 else row
        predictions = self.predict(row).tolist()
        if len(predictions) != 1:
            raise InputError(f"One row is explained at a time, not {len(predictions)}. Pass one, like X.iloc[[0]].")
        bits = book.kernels.views[0].encode(book.kernels.aligned(row, type(self).__name__))
        table = book.heaviest(top, degree, label, max_nodes, bits, about=predictions[0])
        table.attrs["prediction"] = predictions[0]
        if len(self.classes_) == 2:
            table.attrs |= {"bias": book.bias(bits), "decision": float(self.decision_function(row)[0])}
        return table

    def _rule_book(self) -> Any:
        check_is_fitted(self)
        return RuleBook.of(self._model)

    def _encode(self, y: Any) -> tuple[Task, np.ndarray]:
        return encode_classes(y)

    def _weighted(self, data: Dataset) -> Dataset:
        """Each row's share of C."""
        check_choice("value of multiclass", self.multiclass, DECOMPOSITIONS)
        return class_weighted(data, self.class_weight)

    def _finish(self, training: Training, selection: Selection, calibrates: bool) -> tuple[FittedModel, dict[str, Any]]:
        model, best = training.model(selection), selection.best
        model.calibration = training.calibration(best) if calibrates else None
        if model.calibration and model.task.width == 2:
            # The bias takes the offsets, so that a decision stays a plain sum.
            model.trained.biases += np.diff(model.calibration.offsets)
            model.calibration = model.calibration._replace(offsets=np.zeros(2))
        return model, {"learner_": best.candidates[0].learner, "C_": best.Cs[0]}

    def _adopt(self, model: FittedModel, found: dict[str, Any]) -> Self:
        self.classes_ = model.task.classes
        return super()._adopt(model, found)

    def _decisions(self, X: Any, diagonals: Any) -> Iterator[np.ndarray]:
        for votes in self._outputs(X, diagonals):
            offsets = self._model.calibration.offsets if self._model.calibration else np.zeros(1)
            yield votes.margins() + offsets if offsets.any() else votes.decisions()

    def _params_to_store(self) -> dict[str, Any]:
        return {
            "probability": self.probability and self._model.calibration is not None,
            "class_weight": stored_class_weight(self.class_weight),
            "C": self._found["C_"],
            "multiclass": self.multiclass,
            "machine": self.machine,
        }

    @staticmethod
    def _stored_params(document: dict[str, Any]) -> dict[str, Any]:
        return {name: document[name] for name in ("C", "multiclass", "machine")} | {
            "class_weight": class_weight_in(document),
            "probability": document.get("probability", document.get("temperatures") is not None),
        }
