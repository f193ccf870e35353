"""Encoding columns of graphs, sequences and trees."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from scipy import sparse

from dmckp.data.tables import Table
from dmckp.errors import InputError
from dmckp.io.request import quoted
from dmckp.io.trees import nodes_of
from dmckp.kernels import Family, Features, GappedKmers, Subtrees, WeisfeilerLehman
from dmckp.kernels.structures import hashed
from dmckp.views.graph_encoding import GraphEncoder


@dataclass
class StructureEncoder:
    onehots = ()
    kind: str  # the family's
    keep_case: bool = False
    graphs: GraphEncoder | None = None
    labels: list[str] = field(default_factory=list)  # those of training, with which substructures are spelt

    @classmethod
    def fit(cls, table: Table, family: Family) -> Self:
        if sparse.issparse(table) or table.shape[1] != 1:
            raise InputError(
                f"{family.kind} kernels read one column, but there are {table.shape[1]}. Leave out the others, or give "
                "each a view of its own."
            )
        if isinstance(family, GappedKmers):
            return cls(GappedKmers.kind, family.keep_case)
        graphs = GraphEncoder.fit(_objects(table), family) if isinstance(family, WeisfeilerLehman) else None
        return cls(WeisfeilerLehman.kind if graphs else Subtrees.kind, graphs=graphs)

    @classmethod
    def from_description(cls, described: dict[str, Any]) -> Self:
        graphs = described["graphs"] and GraphEncoder(**described["graphs"])
        return cls(described["kind"], described["keep_case"], graphs, described["labels"])

    @property
    def learns_from_rows(self) -> bool:
        return bool(self.graphs and self.graphs.attributes)

    @property
    def words(self) -> dict[int, str]:
        return {hashed(label): label for label in self.labels}

    def encode(self, table: pd.DataFrame, is_training: bool = False) -> Features:
        if self.kind == GappedKmers.kind:
            texts = ["" if each is None else str(each).strip() for each in _objects(table)]
            return Features.from_strings(texts if self.keep_case else [text.upper() for text in texts])
        runs, labels, width = [], set(), 3 if self.graphs else 2
        for records in self._records(table):
            run = list(itertools.chain.from_iterable(records))
            own = run[width - 1 :: width]  # a record ends with its label
            run[width - 1 :: width] = map(hashed, own)
            labels.update(own)
            runs.append(run)
        if is_training:
            self.labels = sorted(labels)
        return Features.from_runs(runs)

    def _records(self, table: pd.DataFrame) -> Iterator[list[tuple[Any, ...]]]:
        for row, each in enumerate(_objects(table), 1):
            try:
                if each is None:
                    yield []
                else:
                    yield self.graphs.records(each) if self.graphs else list(zip(*nodes_of(str(each)), strict=True))
            except ValueError as reason:
                what = "graph" if self.graphs else "tree"
                raise InputError(
                    f"Row {row} ({quoted(str(each))}) is no usable {what}: {reason}. Correct it."
                ) from None


def _objects(table: pd.DataFrame) -> list[Any]:
    """A missing one is None, and counts as empty."""
    column = table.iloc[:, 0]
    return [None if is_missing else each for each, is_missing in zip(column, column.isna(), strict=True)]
