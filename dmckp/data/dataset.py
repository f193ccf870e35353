"""A labelled table, ready for an experiment."""

from dataclasses import dataclass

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
