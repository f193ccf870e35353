"""What all classifiers share: class weights, decisions and rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d

from dmckp.errors import InputError, unknown
from dmckp.models.base import BaseModel
from dmckp.models.rules import MOST_NODES
from dmckp.tasks import Classification, Task
from dmckp.views.dataset import Dataset


def encode_classes(y: Any) -> tuple[Classification, np.ndarray]:
    if isinstance(y, list) and len(set(map(type, y))) > 1:  # numpy would turn 1 and NaN into text
        y = pd.Series(y)
    values = np.asarray(y)
    return Classification.encode(values if values.ndim == 1 else column_or_1d(values, warn=True))


def class_weighted(data: Dataset, class_weight: Any) -> Dataset:
    labels, known = data.labels, data.classes
    if class_weight is None and data.row_weights is None:
        return data
    weights = data.weights.copy()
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


def as_one_row(row: Any) -> Any:
    if isinstance(row, pd.Series):
        return pd.DataFrame([row.to_dict()])
    return np.array([row], object) if np.ndim(row) == 1 else row


class BaseClassifier(ClassifierMixin, BaseModel):
    class_weight: Any
    probability: bool

    def decision_function(self, X: Any, diagonals: Any = None) -> np.ndarray:
        """For two classes, the score of `classes_[1]`; for more, a column for each class."""
        return np.concatenate(list(self._decisions(X, diagonals)))

    def predict(self, X: Any, diagonals: Any = None) -> np.ndarray:
        """The labels, as they were given to `fit`. `diagonals` is for `Precomputed(normalise=True)`."""
        codes = [each.argmax(axis=1) if each.ndim > 1 else (each > 0) * 1 for each in self._decisions(X, diagonals)]
        return self.classes_[np.concatenate(codes)]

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
        book, row = self._rule_book(), as_one_row(row)
        predictions = self.predict(row).tolist()
        if len(predictions) != 1:
            raise InputError(f"One row is explained at a time, not {len(predictions)}. Pass one, like X.iloc[[0]].")
        bits = book.kernels.views[0].encode(self.align(row))
        table = book.heaviest(top, degree, label, max_nodes, bits, about=predictions[0])
        table.attrs["prediction"] = predictions[0]
        if len(self.classes_) == 2:
            table.attrs |= {"bias": book.bias(bits), "decision": float(self.decision_function(row)[0])}
        return table

    def _encode(self, y: Any) -> tuple[Task, np.ndarray]:
        return encode_classes(y)

    def _keep(self, model: Any, found: dict[str, Any]) -> None:
        super()._keep(model, found)
        self.classes_ = model.task.classes

    def _decisions(self, X: Any, diagonals: Any) -> Iterator[np.ndarray]:
        raise NotImplementedError
