"""A model with a weight for each column, on categories, as a weighted sum of AND-rules.

The rule on the columns S has the weight w exp(−Σθ) Π_{j∈S} (exp θ_j − 1) × the sum of the coefficients of the rows
that satisfy it, and a rule of one condition also has the additive kernel's. A leaf's rules hold only within it.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.auto.leaves import Cut, members
from dmckp.errors import InputError
from dmckp.io.columns import spell
from dmckp.kernels import Features
from dmckp.models.auto_model import AutoModel
from dmckp.models.rule_search import Found, RuleSearch
from dmckp.models.rules import check_search, class_code, rule_table
from dmckp.views.scales import Scales

_LARGEST_RATE = 30.0  # beyond it, a mismatch counts for nothing either way


class AutoRuleBook:
    def __init__(self, model: AutoModel) -> None:
        view, scales = model.kernels.views[0], model.kernels.views[0].encoder
        if len(model.kernels.views) > 1 or not isinstance(scales, Scales):
            raise InputError("Only a model on one table of categories is made of rules. See this one's importances.")
        self.model, self.kernels, self.kernel = model, model.kernels, model.process.covariance.kernel
        self.scales, self.positions = (
            scales.scales,
            np.array(view.columns or range(model.kernels.width))[scales.positions],
        )
        if not self.kernel.is_category.all():
            raise InputError(
                "Only a model on categories is made of rules, and this table has numbers. See its importances and "
                "effects; or fit one with kernels=Conjunctive(), or with --kernels conjunctive, which cuts numbers "
                "into bins."
            )
        self.values = [scale.knots for scale in scales.scales] + [each.categories for each in scales.onehots]
        self.starts = np.cumsum([0, *map(len, self.values)])
        self.columns = np.repeat(np.arange(len(self.values)), np.diff(self.starts))  # of each condition
        self.rates = np.minimum(self.kernel.relevances[0], _LARGEST_RATE)
        self.empty = self.kernel.weights[0] * math.exp(-self.rates.sum())  # the factor of the rule without conditions
        self.classes, self.labels = model.task.classes.tolist(), model.fit.labels
        if not self.classes:
            self.classes, self.labels = ["lower", "higher"], (self.labels > self.labels.mean()) * 1

    def bias(self, row: Features) -> float:
        ((leaf, _),) = self.model.process.routed(row.matrix)
        return float(self.model.process.biases[0] + (self.empty + self.kernel.weights[4]) * leaf.coefficients.sum())

    def heaviest(
        self,
        top: int | None,
        degree: int | None,
        label: Any,
        max_nodes: int,
        row: Features | None = None,
        about: Any = None,
    ) -> pd.DataFrame:
        """Of all rules, or of those that a row satisfies. With several classes, `about` keeps to one's output."""
        check_search(top, degree, len(self.values), max_nodes)
        leaves, bits, outputs = self.model.process.leaves, self._bits(self.model.support), self._outputs(label, about)
        allowed = np.ones(self.starts[-1], bool) if row is None else self._bits(row.matrix).matrix.toarray()[0] > 0
        inside = [k for k, leaf in enumerate(leaves) if row is None or members(leaf.cuts, row.matrix).size]
        search, odds = RuleSearch(top or math.inf, max_nodes), np.expm1(self.rates)
        for d in [degree] if degree else range(1, len(self.values) + 1):
            factors = odds if d > 1 else self.empty * odds + self.kernel.weights[2] * self.kernel.relevances[2]
            best = np.cumprod([1, *np.sort(factors)[::-1][:d]])
            for k, (output, sign) in ((k, each) for k in inside for each in outputs):
                values = leaves[k].coefficients[:, output] * (self.empty if d > 1 else 1)
                task = k * len(self.classes) + output
                search.run(
                    task,
                    bits.take(leaves[k].rows),
                    values,
                    d,
                    allowed & self._possible(leaves[k].cuts),
                    sign,
                    factors[self.columns],
                    best,
                )
        return rule_table(search, max_nodes, [self._described(rule) for rule in search.found])

    def _outputs(self, label: Any, about: Any) -> list[tuple[int, int]]:
        """Each with the sign of the weights that speak for the label, or with 0 for both."""
        wanted = about if label is None else label
        if wanted is None:
            return [(k, 0) for k in range(len(self.model.process.biases))]
        code = class_code(wanted, self.classes)
        output, sign = (code, 1) if len(self.classes) > 2 else (0, 2 * code - 1)
        return [(output, 0 if label is None else sign)]

    def _possible(self, cuts: list[Cut]) -> np.ndarray:
        """The conditions that rows of this leaf can meet. Its landmarks meet others too."""
        possible, codes = np.ones(len(self.columns), bool), np.arange(len(self.columns)) - self.starts[self.columns]
        for column, position, is_above in cuts:
            possible &= (self.columns != column) | ((codes > position) == is_above)
        return possible

    def _bits(self, rows: np.ndarray) -> Features:
        codes = rows[:, ::2].round().astype(np.int64)
        at, column = np.nonzero(codes >= 0)
        entries = np.ones(len(at)), (at, codes[at, column] + self.starts[column])
        return Features.from_bits(sparse.csr_array(entries, (len(rows), self.starts[-1])))

    def _described(self, rule: Found) -> tuple[Any, ...]:
        leaf, output = divmod(rule.task, len(self.classes))
        cuts, rows, columns = (
            self.model.process.leaves[leaf].cuts,
            self.model.support,
            self.columns[list(rule.conditions)],
        )
        codes, inside = rule.conditions - self.starts[columns], members(cuts, rows)
        covered = inside[(rows[inside][:, 2 * columns] == codes).all(axis=1)]
        positive, is_binary = output + (len(self.classes) == 2), len(self.classes) == 2
        sides = [self.classes[positive], self.classes[0] if is_binary else "rest"]
        text = " AND ".join(self._condition(column, [code]) for column, code in zip(columns, codes, strict=True))
        text += f" (where {' AND '.join(map(self._side, cuts))})" if cuts else ""
        precision = np.mean((self.labels[covered] == positive) == (rule.weight > 0)) if len(covered) else np.nan
        speaks = sides if rule.weight > 0 else sides[::-1]
        return text, len(codes), rule.weight, *speaks, len(covered) / len(rows), precision

    def _side(self, cut: Cut) -> str:
        codes = np.arange(len(self.values[cut.column]))
        if cut.is_above and np.sum(codes > cut.position) > np.sum(codes <= cut.position):
            return f"NOT {self._condition(cut.column, codes[codes <= cut.position])}"
        return self._condition(cut.column, codes[(codes > cut.position) == cut.is_above])

    def _condition(self, column: int, codes: Any) -> str:
        position, scales = self.positions[column], self.scales
        name, values = self.kernels.names[position] if self.kernels.names else f"x{position}", self.values[column]
        if column < len(scales) and scales[column].part == "gap":
            return f"{name} is {'missing' if values[codes[0]] else 'present'}"
        if len(codes) > 1:
            return f"{name} in ({', '.join('missing' if values[k] is None else spell(values[k]) for k in codes)})"
        return f"{name} is missing" if values[codes[0]] is None else f"{name} = {spell(values[codes[0]])}"
