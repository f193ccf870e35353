"""A conjunctive model as a weighted sum of AND-rules.

A rule of d conditions has the weight μ_d / C(m, d) × the sum of the signed coefficients of the support vectors
that satisfy it. Where the number of ones varies, each of the two √C(m, d) takes its own row's: a support
vector's, and that of the explained row or else of the median row.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from dmckp.errors import InputError
from dmckp.io.columns import spell
from dmckp.kernels import Conjunctive, Features
from dmckp.models.fitted import FittedModel
from dmckp.models.rule_search import Found, RuleSearch
from dmckp.settings.base import check_choice, check_number
from dmckp.tasks.trained import Trained
from dmckp.views.encoding import Encoder
from dmckp.views.table_kernels import TableKernels

COLUMNS = ["rule", "degree", "weight", "class", "against", "coverage", "precision"]


@dataclass
class RuleBook:
    kernels: TableKernels
    trained: Trained
    classes: list[Any]

    @classmethod
    def of(cls, model: FittedModel) -> "RuleBook":
        kernels = model.kernels
        if not isinstance(kernels, TableKernels) or kernels.training is None or not _counts_rules(kernels.chosen):
            raise InputError(
                "Only a model on conjunctive kernels is made of rules. Fit one with kernels=Conjunctive(), or with "
                "--kernels conjunctive, which cuts numbers into bins."
            )
        return cls(kernels, model.trained, model.task.classes.tolist())

    def bias(self, row: Features) -> float:
        return float(self.trained.biases[0])

    def heaviest(
        self,
        top: int | None,
        degree: int | None,
        label: Any,
        max_nodes: int,
        row: Features | None = None,
        about: Any = None,
    ) -> pd.DataFrame:
        """Of all rules, or of those that a row satisfies. `about` keeps to the binary tasks of one class."""
        (support,), degrees = self.kernels.features, len(self.kernels.views[0].family.names)
        check_search(top, degree, degrees, max_nodes)
        allowed = np.ones(support.matrix.shape[1], bool) if row is None else row.matrix.toarray()[0] > 0
        ones = float(np.median(support.norms) if row is None else row.norms[0])
        search = RuleSearch(top or math.inf, max_nodes)
        # Degrees with few rules have the heaviest, and these then prune the rest.
        for d in [degree] if degree else sorted(range(1, degrees + 1), key=lambda d: min(d, abs(ones - d) + 0.5)):
            for task, sign in self._tasks(label, about):
                values = self.trained.weights[task, d - 1] * self.trained.coefficients_of(task)
                values = values * _per_rule(support.norms, d) * _per_rule(np.array(ones), d)
                if (used := np.flatnonzero(values)).size:
                    search.run(task, support.take(used), values[used], d, allowed, sign)
        return rule_table(search, max_nodes, self._described(search.found))

    def _tasks(self, label: Any, about: Any) -> list[tuple[int, int]]:
        """Each with the sign of the weights that speak for the label, or with 0 for both."""
        wanted = about if label is None else label
        if wanted is None:
            return [(k, 0) for k in range(len(self.trained.subproblems))]
        code = class_code(wanted, self.classes)
        signs = [(task.positive == code) - (task.negative == code) for task in self.trained.subproblems]
        return [(k, 0 if label is None else sign) for k, sign in enumerate(signs) if sign]

    def _conditions(self) -> list[str]:
        """What each bit says, in the user's own names and values."""
        (view,), known = self.kernels.views, self.kernels.names
        assert isinstance(view.encoder, Encoder)
        names = [known[k] if known else f"x{k}" for k in view.columns or range(self.kernels.width)]
        onehots = [text for coding in view.encoder.onehots for text in coding.conditions(names[coding.position])]
        return onehots or [f"{name} = 1" for name in names]

    def _described(self, rules: list[Found]) -> list[tuple[Any, ...]]:
        assert self.kernels.training is not None
        others, labels = self.kernels.training
        rows = self.kernels.features[0].followed_by(others).matrix.tocsc()
        conditions, lines = self._conditions(), []
        for rule in rules:
            task = self.trained.subproblems[rule.task]
            takes_part = np.ones(len(labels), bool) if task.negative is None else np.isin(labels, np.array(task))
            met = np.concatenate([rows.indices[rows.indptr[k] : rows.indptr[k + 1]] for k in rule.conditions])
            covered = takes_part & (np.bincount(met, minlength=len(labels)) == len(rule.conditions))
            precision = np.mean((labels[covered] == task.positive) == (rule.weight > 0))
            sides = [self.classes[task.positive], "rest" if task.negative is None else self.classes[task.negative]]
            text = " AND ".join(conditions[k] for k in rule.conditions)
            speaks = sides if rule.weight > 0 else sides[::-1]
            coverage = covered.sum() / takes_part.sum()
            lines.append((text, len(rule.conditions), rule.weight, *speaks, coverage, precision))
        return lines


def check_search(top: int | None, degree: int | None, degrees: int, max_nodes: int) -> None:
    check_number("top", 1 if top is None else top, 1, whole=True)
    check_number("degree", 1 if degree is None else degree, 1, degrees, whole=True)
    check_number("max_nodes", max_nodes, 1, whole=True)


def class_code(label: Any, classes: list[Any]) -> int:
    """Its position among the classes, however it was typed."""
    names = list(map(spell, classes))
    check_choice("class", spell(label), names)
    return names.index(spell(label))


def rule_table(search: RuleSearch, max_nodes: int, lines: list[tuple[Any, ...]]) -> pd.DataFrame:
    if not search.complete:
        warnings.warn(
            f"The search for rules was cut short after {max_nodes:,} nodes, so heavier rules may exist. "
            "Raise max_nodes, or ask for fewer rules or a lower degree.",
            stacklevel=4,
        )
    table = pd.DataFrame(lines, columns=COLUMNS)
    table.attrs["complete"] = search.complete
    return table


def _counts_rules(family: Any) -> bool:
    return type(family).plane is Conjunctive.plane


def _per_rule(ones: np.ndarray, degree: int) -> np.ndarray:
    """1 / √C(ones, degree), and 0 where there are too few ones."""
    spare = np.maximum(ones - degree, 0)
    return (ones >= degree) * np.exp((gammaln(degree + 1) + gammaln(spare + 1) - gammaln(spare + degree + 1)) / 2)
