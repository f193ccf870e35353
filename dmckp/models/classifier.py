"""MKLClassifier."""

from typing import Any, Self

from dmckp.fitting.kernel_method import Candidate, KernelMethod
from dmckp.io import ReadOptions
from dmckp.learners import Learner
from dmckp.models.classifying import BaseClassifier
from dmckp.models.fitted import FittedModel
from dmckp.models.training import Training
from dmckp.settings.base import check_number


class MKLClassifier(BaseClassifier):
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
    reading : `ReadOptions`, for what a frame's columns do not show: which are numeric or categorical, and the like.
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
        reading: ReadOptions | None = None,
        memory_limit: str | None = None,
        client: Any = None,
    ) -> None:
        self.kernels, self.learner, self.C, self.multiclass = kernels, learner, C, multiclass
        self.machine, self.class_weight, self.probability = machine, class_weight, probability
        self.solver, self.memory_limit, self.client = solver, memory_limit, client
        self.reading = reading

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X is a DataFrame, an array or a sparse matrix; or the kernels, if they are precomputed."""
        return self._fit(X, y, sample_weight)

    def _train(self, training: Training) -> tuple[FittedModel, dict[str, Any]]:
        check_number("C", self.C, 1e-12, 1e12)
        task = training.data.task
        candidate = Candidate({}, self._learner(), machine=task.machine(self.machine))
        method = KernelMethod(task, [candidate], [float(self.C)], task.subproblems(self.multiclass))
        return self._finish(training, training.select(method, []), self.probability)
