"""Putting a table together from the batches in which it was read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dmckp.io.kinds import with_numbers


def concatenated(batches: list[pd.DataFrame]) -> pd.DataFrame:
    """The list is emptied on the way, so that the numbers are not held twice."""
    if len(batches) == 1:
        return batches.pop()
    names, facts = list(batches[0].columns), [batch.attrs for batch in batches]
    for batch in batches:
        batch.attrs = {}
    is_worded = np.any([[dtype.kind != "f" for dtype in batch.dtypes] for batch in batches], axis=0)
    worded, numeric = np.flatnonzero(is_worded), np.flatnonzero(~is_worded)
    height = sum(map(len, batches))
    typed = pd.DataFrame({names[k]: _united([each.iloc[:, k] for each in batches]) for k in worded}, range(height))
    numbers, first = np.empty((len(numeric), height)), 0
    while batches:
        values = batches.pop(0).iloc[:, numeric].to_numpy(np.float64)
        numbers[:, first : first + len(values)], first = values.T, first + len(values)
    frame = with_numbers(typed, pd.DataFrame(numbers.T, columns=[names[k] for k in numeric], copy=False), names)
    shared = [key for key in ("lines", "target_values") if all(key in each for each in facts)]
    frame.attrs = {key: np.concatenate([each[key] for each in facts]) for key in shared}
    if written := facts[0].get("written"):
        frame.attrs["written"] = {name: _united([each["written"][name] for each in facts]) for name in written}
    return frame


def _united(parts: Sequence[pd.Series | pd.Categorical]) -> pd.Categorical:
    """A batch in which the column has no value came as numbers."""
    own = [pd.Categorical(part) for part in parts]
    categories = pd.Index(sorted({text for part in own for text in part.categories.tolist()}), dtype=str)
    codes = [np.append(categories.get_indexer(part.categories), -1).astype(np.int32)[part.codes] for part in own]
    return pd.Categorical.from_codes(np.concatenate(codes), categories, validate=False)
