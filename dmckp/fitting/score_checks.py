"""Signs that a validation score means less than it seems to."""

from collections.abc import Sequence

import numpy as np

from dmckp.fitting.copies import cases
from dmckp.fitting.folds import Fold
from dmckp.tasks import Metric, Task
from dmckp.views.dataset import Dataset

_MOST_REPEATS = 0.05  # of the held-out rows; a few repeats are usual, and harmless
_MOST_LOOKED_AT = 10_000_000  # rows, over all folds


def constant_score(task: Task, metric: Metric, train: np.ndarray, held_out: np.ndarray) -> float:
    """The score, on the held-out labels, of a model that knows only the training labels."""
    return float(metric.score(task.constant(train, len(held_out)), held_out).item())


def beats_constant(scores: np.ndarray, metric: Metric, folds: Sequence[Fold], data: Dataset) -> bool:
    """Whether the folds' scores exceed a constant's by two standard errors and half a row, as luck's seldom do."""
    gains = scores - [constant_score(data.task, metric, *(data.labels[rows] for rows in fold)) for fold in folds]
    gains = gains[~np.isnan(gains)]
    error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() > 2 * error + 0.5 / len(folds[0].held_out))


def repeated_rows(data: Dataset, folds: Sequence[Fold]) -> str | None:
    """A warning, if many held-out rows have a copy among their training rows, as the user's own splits may."""
    if (copy_of := cases(data)) is None:
        return None
    repeats = []
    for train, held_out in folds[: max(_MOST_LOOKED_AT // len(copy_of), 1)]:
        repeats.append(np.bincount(copy_of[train], minlength=len(copy_of))[copy_of[held_out]] > 0)
    share = np.concatenate(repeats).mean()
    if share <= _MOST_REPEATS:
        return None
    return (
        f"{share:.0%} of the held-out rows are copies of training rows, so the scores are optimistic. The given "
        "folds, groups or test rows part them: remove the copies."
    )
