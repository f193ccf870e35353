"""A model with a weight for each column, on categories, as a weighted sum of AND-rules.

The rule on the columns S has the weight w exp(−Σθ) Π_{j∈S} (exp θ_j − 1) × the sum of the coefficients of the rows
that satisfy it, and a rule of one condition also has the additive kernel's. A leaf's rules hold only within it.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.gp.leaves import Cut, members
from dmckp.gp.rows import Rows
from dmckp.io.columns import spell
from dmckp.kernels import Features
from dmckp.models.auto_model import AutoModel
from dmckp.models.rule_search import Found, RuleSearch
from dmckp.models.rules import Reach, RuleBook
from dmckp.views.scales import Scales

_LARGEST_RATE = 30.0  # beyond it, a mismatch counts for nothing either way


class AutoRules(RuleBook):
    @staticmethod
    def obstacle(model: AutoModel) -> str | None:
        if len(model.kernels.views) > 1 or not (term := model.process.column_term):
            return "Only a model on one table of categories is made of rules. See this one's importances."
        if term.kernel.is_category.all():
            return None
        return (
            "Only a model on categories is made of rules, and this table has numbers. See its importances and effects; "
            "or fit one with kernels=Conjunctive(), or with --kernels conjunctive, which cuts numbers into bins."
        )

    def __init__(self, model: AutoModel) -> None:
        view, scales, term = model.kernels.views[0], model.kernels.views[0].encoder, model.process.column_term
        assert term and isinstance(scales, Scales)
        self.process, self.kernels, self.kernel, self.scales = model.process, model.kernels, term.kernel, scales.scales
        self.positions = np.array(view.columns or range(model.kernels.width))[scales.positions]
        self.values = [scale.knots for scale in scales.scales] + [each.categories for each in scales.onehots]
        self.starts, self.degrees = np.cumsum([0, *map(len, self.values)]), len(self.values)
        self.columns = np.repeat(np.arange(self.degrees), np.diff(self.starts))  # of each condition
        self.rates = np.minimum(self.kernel.relevances[0], _LARGEST_RATE)
        self.empty = self.kernel.weights[0] * math.exp(-self.rates.sum())  # the factor of the rule without conditions
        self.rows, self.labels = model.training.rows.matrix([0]), model.training.labels
        self.classes = model.task.classes.tolist()
        if not model.task.has_classes:
            self.classes, self.labels = ["lower", "higher"], (self.labels > self.labels.mean()) * 1
        self.sides = [(k, None) for k in range(len(self.classes))] if len(self.classes) > 2 else [(1, 0)]

    def bias(self, row: Features) -> float:
        ((leaf, *_),) = self.process.routed(Rows([row]))
        return float(self.process.biases[0] + (self.empty + self.kernel.weights[4]) * leaf.coefficients.sum())

    def _search(self, search: RuleSearch, degrees: list[int], signs: dict[int, int], row: Features | None) -> None:
        leaves, bits, odds = self.process.leaves, self._bits(self.process.support.matrix([0])), np.expm1(self.rates)
        allowed = np.ones(self.starts[-1], bool) if row is None else self._bits(row.matrix).matrix.toarray()[0] > 0
        inside = [k for k, leaf in enumerate(leaves) if row is None or members(leaf.cuts, row.matrix).size]
        for d in degrees:
            factors = odds if d > 1 else self.empty * odds + self.kernel.weights[2] * self.kernel.relevances[2]
            bounds = factors[self.columns], np.cumprod([1, *np.sort(factors)[::-1][:d]])
            for k in inside:
                rows, possible = bits.take(leaves[k].rows), allowed & self._possible(leaves[k].cuts)
                for output, sign in signs.items():
                    values = leaves[k].coefficients[:, output] * (self.empty if d > 1 else 1)
                    search.run(k * len(self.sides) + output, rows, values, d, possible, sign, *bounds)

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

    def _reach(self, rule: Found) -> Reach:
        cuts, columns = self.process.leaves[rule.task // len(self.sides)].cuts, self.columns[list(rule.conditions)]
        codes, inside = rule.conditions - self.starts[columns], members(cuts, self.rows)
        covered = inside[(self.rows[inside][:, 2 * columns] == codes).all(axis=1)]
        text = " AND ".join(self._condition(column, [code]) for column, code in zip(columns, codes, strict=True))
        text += f" (where {' AND '.join(map(self._side, cuts))})" if cuts else ""
        return Reach(text, self.labels[covered], len(self.rows))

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
