"""Which columns a model of the papers' kind relies on: how far its outputs move when one is shuffled.

A model keeps only its support vectors, so those are the rows that are shuffled.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from dmckp.errors import InputError
from dmckp.kernels import Features
from dmckp.models.fitted import FittedModel
from dmckp.stack import Resources
from dmckp.views.encoding import Encoder
from dmckp.views.table_kernels import TableKernels

MOST_COLUMNS = 5000
_ROWS = 200


def shuffled_importances(model: FittedModel, kernels: TableKernels) -> np.ndarray:
    if kernels.width > MOST_COLUMNS:
        raise InputError(f"Shuffling {kernels.width:,} columns would take too long; the limit is {MOST_COLUMNS:,}.")
    rows = np.random.default_rng(0).permutation(len(kernels.features[0]))[:_ROWS]
    sample, moves = [each.take(rows) for each in kernels.features], np.zeros(kernels.width)
    # For each column, its views and its place in them. Columns that cannot be told apart are shuffled together.
    places: dict[Any, list[tuple[int, np.ndarray]]] = defaultdict(list)
    for k, view in enumerate(kernels.views):
        spans: dict[Any, np.ndarray] = view.spans(sample[k])
        for position, columns in (spans or {tuple(view.columns or range(kernels.width)): np.arange(0)}).items():
            places[position].append((k, columns))

    def outputs(features: list[Features]) -> np.ndarray:
        return np.array(list(model.trained.products(kernels.across(features, Resources()))))

    before = outputs(sample)
    for position, own in places.items() if len(rows) else ():
        changed = list(sample)
        for k, columns in own:
            changed[k] = _shuffled(sample[k], columns, kernels.views[k].encoder)
        moves[np.array(position)] = np.abs(outputs(changed) - before).mean() / np.size(position)
    return as_shares(moves)


def as_shares(sizes: np.ndarray) -> np.ndarray:
    """They sum to 1, even where no column matters."""
    return sizes / sizes.sum() if sizes.any() else np.full(len(sizes), 1 / len(sizes))


def _shuffled(features: Features, columns: np.ndarray, encoder: object) -> Features:
    """The rows are in random order, so each takes its neighbour's values."""
    if not len(columns):  # strings, or other objects
        return features.take(np.roll(np.arange(len(features)), 1))
    matrix = features.dense.copy()
    normalise = isinstance(encoder, Encoder) and encoder.normalise
    if normalise and isinstance(encoder, Encoder) and encoder.constant:  # which shows how long each row was
        matrix *= encoder.constant / matrix[:, -1:]
    matrix[:, columns] = np.roll(matrix[:, columns], 1, axis=0)
    shuffled = Features.from_bits(matrix) if features.binary else Features.from_reals(matrix, normalise)
    return shuffled.lacking(~features.present)
