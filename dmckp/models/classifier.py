"""MKLClassifier."""

import os
from typing import Any, Self

import numpy as np
from scipy import sparse

from dmckp.errors import InputError
from dmckp.fitting.path import Recipe
from dmckp.fitting.problem import Problem
from dmckp.learners import Learner
from dmckp.models import model_file
from dmckp.models.base import BaseMKL, Chosen
from dmckp.models.machines import Trained
from dmckp.models.precomputed import MatrixInput
from dmckp.models.table_input import TableInput
from dmckp.runtime.jobs import Pool
from dmckp.settings import check_number
from dmckp.tasks.calibration import Calibration
from dmckp.tasks.decomposition import BinaryTask

SEARCH = ("scoring_", "cv_results_", "best_index_", "best_params_", "best_score_")


class MKLClassifier(BaseMKL):
    """An SVM on a weighted sum of kernels, whose weights are learned for each binary task.

    Parameters
    ----------
    kernels : "auto" chooses by the columns' types. Or a family, such as `Conjunctive()` or `Polynomial()`;
        a dict of views, each a list of columns or a pair (family, columns); "precomputed" or `Precomputed()`.
    learner : of the weights; by default `EasyMKL(lam=0.1)`.
    C : the SVM's cost of an error.
    multiclass : "ovo" (one-vs-one) or "ovr" (one-vs-rest).
    machine : "svm", or "komd" with λ = 1/(1 + C).
    class_weight : "balanced", or a dict of labels and weights. Like `sample_weight`, it scales each row's C;
        the kernel weights are learned from all rows whose weight is not 0, equally.
    probability : calibrate probabilities on five folds, which takes five more fits. `predict` then gives the
        likeliest class.
    solver : "compiled", or the slow reference "cvxopt".
    memory_limit : such as "2GiB". Kernels that do not fit are worked through tile by tile.
    client : a Dask client to spread the work over. Without one, no process is started.

    Attributes
    ----------
    weights_ : (binary tasks, kernels); degrees ascend, the identity is last, and each row sums to 1.
    kernel_names_, weight_table_ : the kernels' names, and the weights as a labelled DataFrame.
    kernels_, kernels_reason_ : the family that was used, and why.
    classes_, support_, dual_coef_, intercept_ : the labels; the support vectors' rows; and for each binary
        task their signed coefficients and the bias.
    converged_, flags_ : whether every solve met its tolerance, and what else to know about the fit.
    """

    def __init__(
        self,
        kernels: Any = "auto",
        learner: Learner | None = None,
        C: float = 1.0,
        multiclass: str = "ovo",
        *,
        machine: str = "svm",
        class_weight: Any = None,
        probability: bool = False,
        solver: str = "compiled",
        memory_limit: str | None = None,
        client: Any = None,
    ) -> None:
        self.kernels, self.learner, self.C, self.multiclass = kernels, learner, C, multiclass
        self.machine, self.class_weight, self.probability = machine, class_weight, probability
        self.solver, self.memory_limit, self.client = solver, memory_limit, client

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X is a DataFrame, an array or a sparse matrix; or the kernels, if they are precomputed."""
        check_number("C", self.C, 1e-12, 1e12)
        return self._fit(X, y, sample_weight)

    def _choose(self, problem: Problem, classes: np.ndarray, table: Any, folds: Any, pool: Pool) -> Chosen:
        return Chosen(Recipe({}, self._learner(), machine=self.machine), float(self.C), self.probability, {})


def load_model(path: str | os.PathLike[str]) -> MKLClassifier:
    """The fitted model that `save` or `dmckp fit` wrote. Nothing in the file is ever executed."""
    document, arrays = model_file.read(path)
    try:
        described = document["input"]
        reader_type: Any = {"table": TableInput, "matrices": MatrixInput}[described.pop("kind")]
        reader = reader_type.from_description(described, arrays)
        parts = document["trained"] | {name: arrays[name] for name in ("weights", "support", "biases")}
        stored: Any = arrays.get("coefficients")  # version 1 holds them dense
        stored = tuple(arrays[f"coefficients.{name}"] for name in model_file.SPARSE_PARTS) if stored is None else stored
        parts["coefficients"] = sparse.csr_array(stored, (len(parts["tasks"]), len(parts["support"])))
        parts["coefficients"].check_format()
        trained = Trained(**parts | {"tasks": [BinaryTask(*task) for task in parts["tasks"]]})
        classes = np.array(document["classes"]["values"], document["classes"]["dtype"])
        temperatures, offsets = document["temperatures"], document.get("offsets") or [0.0] * len(classes)
        calibration = temperatures and Calibration(np.array(temperatures), np.array(offsets))
        search, class_weight = document.get("search", {}), document.get("class_weight")
        if results := search.get("cv_results_"):
            results |= {name: np.array(column) for name, column in results.items() if name != "params"}
        learner = Learner.from_description(document["learner"])
        kernels = reader.declared
        model = MKLClassifier(
            kernels,
            learner,
            document["C"],
            document["multiclass"],
            machine=document["machine"],
            class_weight=dict(class_weight) if isinstance(class_weight, list) else class_weight,
            probability=document.get("probability", temperatures is not None),
        )
    except InputError as error:
        raise InputError(f"The model {path} needs a newer dmckp, or your own class imported first. {error}") from None
    except (KeyError, TypeError, ValueError):
        raise model_file.damaged(path) from None
    return model._adopt(
        reader, trained, classes, calibration, learner, model.C, {k: search[k] for k in SEARCH if k in search}
    )
