"""Signs that a validation score means less than it seems to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.fitting.sweep import Fold
from dmckp.tasks.decomposition import Tally
from dmckp.tasks.metrics import Metric

_MOST_REPEATS = 0.05  # of the held-out rows; a few repeats are usual, and harmless


def constant_score(metric: Metric, train: np.ndarray, held_out: np.ndarray, classes: int) -> float:
    """The score, on the held-out labels, of a model that knows only the training labels' counts."""
    return float(metric(Tally.constant(np.bincount(train, minlength=classes), len(held_out)), held_out).item())


def beats_constant(scores: np.ndarray, metric: Metric, folds: Sequence[Fold], labels: np.ndarray, classes: int) -> bool:
    """Whether the folds' scores exceed a constant's by two standard errors and half a row, as luck's seldom do."""
    gains = scores - [constant_score(metric, labels[train], labels[held_out], classes) for train, held_out in folds]
    gains = gains[~np.isnan(gains)]
    error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() > 2 * error + 0.5 / len(folds[0].held_out))


def repeated_rows(table: Any, labels: np.ndarray, folds: Sequence[Fold]) -> str | None:
    """A warning, if many held-out rows have a copy, label and all, among their training rows."""
    if sparse.issparse(table):
        table = pd.DataFrame(table @ np.random.default_rng(0).normal(size=table.shape[1]))
    try:
        rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    except TypeError:  # lists and the like
        rows = pd.util.hash_pandas_object(table.astype(str), index=False).to_numpy()
    rows = rows ^ pd.util.hash_array(labels)
    share = np.mean(np.concatenate([np.isin(rows[held_out], rows[train]) for train, held_out in folds]))
    if share <= _MOST_REPEATS:
        return None
    return (
        f"{share:.0%} of the held-out rows are repeated among their training rows. If they are copies of one case, "
        "the scores are optimistic: remove the duplicates, or give them one group."
    )
