"""A conjunctive model as a weighted sum of AND-rules.

A rule of d conditions has the weight μ_d / C(m, d) × the sum of the signed coefficients of the support vectors
that satisfy it. Where the number of ones varies, each of the two √C(m, d) takes its own row's: a support
vector's, and that of the explained row or else of the median row.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from dmckp.kernels import Conjunctive, Features
from dmckp.models.fitted import FittedModel
from dmckp.models.rule_search import Found, RuleSearch
from dmckp.models.rules import Reach, RuleBook
from dmckp.views.encoding import Encoder
from dmckp.views.table_kernels import TableKernels


class ConjunctiveRules(RuleBook):
    @staticmethod
    def obstacle(model: FittedModel) -> str | None:
        kernels = model.kernels
        if isinstance(kernels, TableKernels) and kernels.training and _counts_rules(kernels.chosen):
            return None
        return (
            "Only a model on conjunctive kernels is made of rules. Fit one with kernels=Conjunctive(), or with "
            "--kernels conjunctive, which cuts numbers into bins."
        )

    def __init__(self, model: FittedModel) -> None:
        assert isinstance(model.kernels, TableKernels) and model.kernels.training
        self.kernels, self.trained, self.classes = model.kernels, model.trained, model.task.classes.tolist()
        self.sides, self.degrees = self.trained.subproblems, len(self.kernels.views[0].family.names)
        self.support, (self.others, self.labels) = self.kernels.features[0], model.kernels.training

    def bias(self, row: Features) -> float:
        return float(self.trained.biases[0])

    def _search(self, search: RuleSearch, degrees: list[int], signs: dict[int, int], row: Features | None) -> None:
        support = self.support
        allowed = np.ones(support.matrix.shape[1], bool) if row is None else row.matrix.toarray()[0] > 0
        ones = float(np.median(support.norms) if row is None else row.norms[0])
        # Degrees with few rules have the heaviest, and these then prune the rest.
        for d in sorted(degrees, key=lambda d: min(d, abs(ones - d) + 0.5)):
            for task, sign in signs.items():
                values = self.trained.weights[task, d - 1] * self.trained.coefficients_of(task)
                values = values * _per_rule(support.norms, d) * _per_rule(np.array(ones), d)
                if (used := np.flatnonzero(values)).size:
                    search.run(task, support.take(used), values[used], d, allowed, sign)

    def _reach(self, rule: Found) -> Reach:
        task, rows, labels = self.sides[rule.task], self._rows, self.labels
        takes_part = np.ones(len(labels), bool) if task[1] is None else np.isin(labels, np.array(task))
        met = np.concatenate([rows.indices[rows.indptr[k] : rows.indptr[k + 1]] for k in rule.conditions])
        covered = takes_part & (np.bincount(met, minlength=len(labels)) == len(rule.conditions))
        return Reach(" AND ".join(self._conditions[k] for k in rule.conditions), labels[covered], takes_part.sum())

    @cached_property
    def _rows(self) -> sparse.csc_array:
        return self.support.followed_by(self.others).matrix.tocsc()

    @cached_property
    def _conditions(self) -> list[str]:
        """What each bit says, in the user's own names and values."""
        (view,), known = self.kernels.views, self.kernels.names
        assert isinstance(view.encoder, Encoder)
        names = [known[k] if known else f"x{k}" for k in view.columns or range(self.kernels.width)]
        onehots = [text for coding in view.encoder.onehots for text in coding.conditions(names[coding.position])]
        return onehots or [f"{name} = 1" for name in names]


def _counts_rules(family: object) -> bool:
    return getattr(type(family), "plane", None) is Conjunctive.plane


def _per_rule(ones: np.ndarray, degree: int) -> np.ndarray:
    """1 / √C(ones, degree), and 0 where there are too few ones."""
    spare = np.maximum(ones - degree, 0)
    return (ones >= degree) * np.exp((gammaln(degree + 1) + gammaln(spare + 1) - gammaln(spare + degree + 1)) / 2)
