"""Listing the heaviest AND-rules of a model that is a sum of them."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dmckp.io.columns import spell
from dmckp.kernels import Features
from dmckp.models.rule_search import Found, RuleSearch
from dmckp.settings.base import check_choice, check_number
from dmckp.views.table_kernels import TableKernels

COLUMNS = ["rule", "degree", "weight", "class", "against", "coverage", "precision"]
MOST_NODES = 100_000  # of a search: some seconds


class Reach(NamedTuple):
    text: str
    labels: np.ndarray  # of the training rows that satisfy the rule
    among: int  # rows that might


class RuleBook(ABC):
    kernels: TableKernels
    classes: list[Any]
    sides: Sequence[tuple[int, int | None]]  # by output: the class that it speaks for, and that against or all others
    degrees: int

    @staticmethod
    @abstractmethod
    def obstacle(model: Any) -> str | None:
        """Why the model has no rules, if so."""

    @abstractmethod
    def bias(self, row: Features) -> float: ...

    @abstractmethod
    def _search(self, search: RuleSearch, degrees: list[int], signs: dict[int, int], row: Features | None) -> None:
        """In the outputs of `signs`, for weights of their sign; 0 takes both."""

    @abstractmethod
    def _reach(self, rule: Found) -> Reach: ...

    def heaviest(
        self,
        top: int | None,
        degree: int | None,
        label: Any,
        max_nodes: int,
        row: Features | None = None,
        about: Any = None,
    ) -> pd.DataFrame:
        """Of all rules, or of those that a row satisfies. `about` keeps to the outputs that concern one class."""
        check_number("top", 1 if top is None else top, 1, whole=True)
        check_number("degree", 1 if degree is None else degree, 1, self.degrees, whole=True)
        check_number("max_nodes", max_nodes, 1, whole=True)
        search, signs = RuleSearch(top or math.inf, max_nodes), dict.fromkeys(range(len(self.sides)), 0)
        if (wanted := about if label is None else label) is not None:
            code = class_code(wanted, self.classes)
            signs = {k: (ahead == code) - (behind == code) for k, (ahead, behind) in enumerate(self.sides)}
            signs = {k: 0 if label is None else sign for k, sign in signs.items() if sign}
        self._search(search, [degree] if degree else list(range(1, self.degrees + 1)), signs, row)
        if not search.complete:
            warnings.warn(
                f"The search for rules was cut short after {max_nodes:,} nodes, so heavier rules may exist. "
                "Raise max_nodes, or ask for fewer rules or a lower degree.",
                stacklevel=3,
            )
        table = pd.DataFrame(list(map(self._line, search.found)), columns=COLUMNS)
        table.attrs["complete"] = search.complete
        return table

    def _line(self, rule: Found) -> tuple[Any, ...]:
        (positive, negative), (text, labels, among) = self.sides[rule.task % len(self.sides)], self._reach(rule)
        sides = [self.classes[positive], "rest" if negative is None else self.classes[negative]]
        precision = np.mean((labels == positive) == (rule.weight > 0)) if len(labels) else np.nan
        speaks = sides if rule.weight > 0 else sides[::-1]
        return text, len(rule.conditions), rule.weight, *speaks, len(labels) / among, precision


def class_code(label: Any, classes: list[Any]) -> int:
    """Its position among the classes, however it was typed."""
    names = list(map(spell, classes))
    check_choice("class", spell(label), names)
    return names.index(spell(label))
