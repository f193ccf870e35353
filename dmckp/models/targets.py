"""Labels, row weights and folds, from the arguments that scikit-learn's conventions give them in."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import column_or_1d

from dmckp.errors import InputError, unknown
from dmckp.fitting.sweep import Fold
from dmckp.settings import as_python
from dmckp.tasks.labels import encode_labels

DEFAULT_FOLDS = 5


def classes_and_labels(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None. Give it the labels.")
    if isinstance(y, list) and len(set(map(type, y))) > 1:  # numpy would turn 1 and NaN into text
        y = pd.Series(y)
    values = np.asarray(y)
    values = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if len(values) != rows:
        raise InputError(f"There are {rows:,} rows but {len(values):,} labels. Give one label for each row.")
    return encode_labels(values)


def row_weights(classes: np.ndarray, labels: np.ndarray, class_weight: Any, sample_weight: Any) -> np.ndarray | None:
    """Each row's share of C."""
    if class_weight is None and sample_weight is None:
        return None
    weights = np.array(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), labels.shape) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must be {len(labels):,} finite numbers, none of them negative.")
    weights = weights * np.ones(len(labels))
    if isinstance(class_weight, dict):
        known = classes.tolist()
        # A fold may lack a class; a misspelt one leaves another without its weight.
        if any(label not in class_weight for label in known):
            for label in class_weight.keys() - set(known):
                raise unknown("class", label, known)
        shares = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
        if not (np.isfinite(shares) & (shares >= 0)).all():
            raise InputError(f"class_weight must hold finite numbers, none of them negative, not {class_weight}.")
        weights *= shares[labels]
    elif class_weight == "balanced":
        totals = np.bincount(labels, weights)
        weights *= weights.sum() / len(classes) / np.where(totals > 0, totals, 1)[labels]
    elif class_weight is not None:
        raise InputError(f'class_weight must be "balanced" or a dict of labels and weights, not {class_weight!r}.')
    if len(np.unique(labels[weights > 0])) < 2:
        raise InputError("The weights are zero for all rows, or for all but one class. At least two classes need some.")
    return weights


def folds(cv: Any, labels: np.ndarray, rows: np.ndarray, groups: Any) -> list[Fold]:
    """By default five stratified folds, shuffled with a fixed seed. Only `rows` take part."""
    if groups is not None and len(groups) != len(labels):
        raise InputError(f"There are {len(labels):,} rows but {len(groups):,} groups. Give one group for each row.")
    count = int(np.clip(np.bincount(labels).max(), 2, DEFAULT_FOLDS)) if cv is None else as_python(cv)
    if groups is not None and isinstance(count, int):
        splitter = StratifiedGroupKFold(min(count, len(set(groups))) if cv is None else count)
    elif cv is None:
        splitter = StratifiedKFold(count, shuffle=True, random_state=0)
    else:
        splitter = check_cv(count, labels, classifier=True)
    every = np.arange(len(labels))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(splitter.split(every[:, None], labels, groups))
    except ValueError as error:
        raise InputError(f"The rows cannot be cross-validated: {error} Use fewer folds, or more rows.") from None
    found = [Fold(*(np.intersect1d(every[part], rows) for part in split)) for split in splits]
    found = [fold for fold in found if len(fold.train) and len(fold.held_out)]
    if not found:
        raise InputError("cv gave no fold with both training and held-out rows. Check it; a generator works only once.")
    return found


def describe_classes(classes: np.ndarray) -> dict[str, Any]:
    values = [each.item() if isinstance(each, np.generic) else each for each in classes]
    if classes.dtype.kind in "mM":
        values = classes.astype(np.int64).tolist()
    if not all(isinstance(each, str | int | float) for each in values):
        raise InputError("A model file holds labels that are text, numbers or dates. Convert them, or use pickle.")
    return {"values": values, "dtype": classes.dtype.str}
