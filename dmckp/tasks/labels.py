"""Class labels of any type, as positions in a sorted list of classes."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dmckp.errors import InputError
from dmckp.io.matching import fold

MOST_CLASSES = 1000


def encode_labels(
    labels: np.ndarray, name: str = "The target", place: Callable[[int], str] = lambda row: f"row {row + 1}"
) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's position among them."""
    check_present(labels, name, place)
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:  # mixed types have no order of their own
        codes, classes = pd.factorize(labels)
        order = np.argsort([str(each) for each in classes], kind="stable")
        classes, codes = classes[order], np.argsort(order)[codes]
    if len(classes) < 2:
        raise InputError(f"{name} has only one class, {classes.tolist()[0]!r}. Classification needs at least two.")
    _check_discrete(classes, np.bincount(codes), name)
    _report_lookalikes(classes.tolist(), name)
    return classes, codes


def check_present(labels: np.ndarray, name: str, place: Callable[[int], str]) -> None:
    missing = pd.isna(labels) | (np.isinf(labels) if labels.dtype.kind == "f" else False)
    if missing.any():
        raise InputError(
            f"{name} has {missing.sum():,} missing or infinite labels, the first in {place(int(missing.argmax()))}. "
            "Fill them in, or remove those rows."
        )


def _check_discrete(classes: np.ndarray, counts: np.ndarray, name: str) -> None:
    distinct, rows = len(classes), counts.sum()
    values = pd.to_numeric(classes.astype(object), errors="coerce").astype(float)
    if np.isfinite(values).all():
        fractional = (values % 1 != 0).any() and distinct > max(2, min(20, rows / 5))
        if fractional or (distinct > 30 and counts.min() == 1):
            raise InputError(
                f"{name} looks continuous: it has {distinct:,} different numbers in {rows:,} rows. "
                "dmckp classifies: choose a column of classes, or cut this one into ranges."
            )
    if distinct > MOST_CLASSES or distinct > max(20, rows / 2):
        raise InputError(
            f"{name} has {distinct:,} classes in {rows:,} rows; the limit is {MOST_CLASSES:,}, and one for every "
            "two rows. Choose a column of classes, or merge the rare ones."
        )


def _report_lookalikes(classes: list[Any], name: str) -> None:
    alike = defaultdict(list)
    for label in classes:
        alike[fold(str(label)).rstrip(".")].append(label)
    sets = [" and ".join(map(repr, labels)) for labels in alike.values() if len(labels) > 1]
    if sets:
        warnings.warn(
            f"{name} has labels that differ only by case, spaces or a full stop: {'; '.join(sets[:5])}. They are "
            "taken as different classes; if they are one, spell them alike.",
            stacklevel=4,
        )
