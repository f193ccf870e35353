"""What the papers' two classifiers share: votes of binary machines, and their calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dmckp.errors import InputError
from dmckp.fitting.selection import Selection
from dmckp.learners import EasyMKL
from dmckp.models.classifying import BaseClassifier, class_weight_in, class_weighted, stored_class_weight
from dmckp.models.conjunctive_rules import ConjunctiveRules
from dmckp.models.fitted import FittedModel
from dmckp.models.machines import BaseMKL
from dmckp.models.training import Training
from dmckp.settings.base import check_choice
from dmckp.tasks.decomposition import DECOMPOSITIONS
from dmckp.views.dataset import Dataset


def _calibrates(model: "BaseMKLClassifier") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True, given before fit.")
    return True


class BaseMKLClassifier(BaseClassifier, BaseMKL):
    _default_learner = EasyMKL
    _rules = ConjunctiveRules
    multiclass: str
    machine: str

    @available_if(_calibrates)
    def predict_proba(self, X: Any, diagonals: Any = None) -> np.ndarray:
        """Calibrated probabilities, a column for each of `classes_`."""
        check_is_fitted(self)
        if (calibration := self._model.calibration) is None:
            raise InputError("This model was fitted without probabilities. Fit it again with probability=True.")
        return np.concatenate([calibration.probabilities(each.margins()) for each in self._outputs(X, diagonals)])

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
