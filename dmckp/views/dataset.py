"""A labelled table, ready for an experiment."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """Features and labels, with what a protocol needs to split them."""

    name: str
    table: pd.DataFrame  # categorical columns have the dtype "category", numeric ones float64
    labels: np.ndarray  # positions in `classes`; of two classes, 1 is the positive one
    classes: tuple[str, ...]
    origin: str  # which copy was read, for the manifest
    test_rows: np.ndarray | None = None  # the official test set, where there is one
    groups: np.ndarray | None = None  # rows that share a value stay on one side of every split
    is_own: bool = False  # the user's, not the catalogue's

    def pairs(self) -> Iterator["Dataset"]:
        """The rows of each two classes."""
        for first, second in itertools.combinations(range(len(self.classes)), 2):
            rows = np.flatnonzero(np.isin(self.labels, (first, second)))
            yield replace(
                self,
                name=f"{self.name}: {self.classes[first]} / {self.classes[second]}",
                table=self.table.iloc[rows],
                labels=(self.labels[rows] == second).astype(np.int64),
                classes=(self.classes[first], self.classes[second]),
                test_rows=None if self.test_rows is None else np.flatnonzero(np.isin(rows, self.test_rows)),
                groups=None if self.groups is None else self.groups[rows],
            )
