"""A kernel family on some columns of a table, fitted to training rows."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from dmckp.errors import InputError
from dmckp.kernels import ColumnWeighted, Family, Features
from dmckp.stack import KernelStack, PooledSource, Resources, Source
from dmckp.views.encoding import Encoder
from dmckp.views.scales import Scales


@dataclass(frozen=True)
class View:
    family: Family
    columns: list[int] | None = None  # positions; None is all
    name: str | None = None  # a named view is one kernel: the mean of its family's
    encoder: Encoder | Scales | None = None  # once fitted

    def fit(self, table: Any) -> "View":
        own = self._own(table)
        encoder = Scales.fit(own) if isinstance(self.family, ColumnWeighted) else Encoder.fit(own, self.family)
        family = self.family.resolved(encoder.encode(own))
        return dataclasses.replace(self, family=family, encoder=encoder)

    def encode(self, table: Any) -> Features:
        assert self.encoder is not None
        return self.encoder.encode(self._own(table))

    def categories(self) -> dict[int, list[str | None]]:
        """By position in the table, the trained values of each column that is read as categories."""
        return {
            coding.position if self.columns is None else self.columns[coding.position]: coding.categories
            for coding in (self.encoder.onehots if self.encoder else ())
            if coding.edges is None
        }

    def describe(self) -> dict[str, Any]:
        _refuse_code(self.family)
        described = dataclasses.asdict(self) | {"family": self.family.describe()}
        described["encoder"].pop("objects", None)  # only functions take them
        return described

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        family = Family.from_description(description["family"])
        _refuse_code(family)
        encoder = (Scales if isinstance(family, ColumnWeighted) else Encoder).from_description(description["encoder"])
        return cls(family, description["columns"], description["name"], encoder)

    def _own(self, table: Any) -> Any:
        if self.columns is None:
            return table
        return table[:, self.columns] if sparse.issparse(table) else table.iloc[:, self.columns]


def _refuse_code(family: Family) -> None:
    if family.code:
        raise InputError("A model file never holds or names code, and these kernels are functions. Use pickle instead.")


def stack_of(views: list[View], sources: list[Source], resources: Resources) -> KernelStack:
    """From the source of each view's family."""
    pairs = zip(views, sources, strict=True)
    sources = [each if view.name is None else PooledSource(view.name, each) for view, each in pairs]
    identity = any(view.name is None and view.family.has_identity for view in views)
    return KernelStack(sources, identity, resources)


def take_rows(table: Any, rows: np.ndarray) -> Any:
    return table[rows] if sparse.issparse(table) else table.iloc[rows]
