"""From encoded rows back to a column's values: as the table had them, but for rounding, outliers and transformers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dmckp.kernels import Features
from dmckp.views.encoding import Encoder
from dmckp.views.scales import Scales
from dmckp.views.view import View


def values_of(column: int, views: Sequence[View], features: Sequence[Features]) -> pd.Series:
    for view, rows in zip(views, features, strict=True):
        if len(own := view.spans(rows).get(column, ())):
            if isinstance(view.encoder, Scales):
                return _of_scales(view.encoder, np.array(own[::2]) // 2, rows.matrix)
            assert isinstance(view.encoder, Encoder)
            return _of_encoder(view.encoder, np.array(own), rows.dense).where(rows.present)
    return pd.Series(np.full(len(features[0]), np.nan))


def _of_scales(scales: Scales, own: np.ndarray, rows: np.ndarray) -> pd.Series:
    if own[0] >= len(scales.scales):
        categories = np.array([*scales.onehots[own[0] - len(scales.scales)].categories, None], object)
        return pd.Series(categories[rows[:, 2 * own[0]].astype(int)], dtype=object)
    scale = scales.scales[own[0]]
    values = pd.Series(np.interp(rows[:, 2 * own[0]], scale.places, scale.knots))
    values = values.mask(rows[:, 2 * own[-1]] == 1) if scales.scales[own[-1]].part == "gap" else values
    return pd.to_datetime(values, unit="D").dt.round("s") if scale.part == "time" else values


def _of_encoder(encoder: Encoder, own: np.ndarray, rows: np.ndarray) -> pd.Series:
    if (k := own[0]) < len(encoder.numeric):
        return pd.Series(rows[:, k] / (encoder.factors[k] or 1) + encoder.shifts[k])
    spans = encoder.spans(rows.shape[1])
    coding = next(each for each in encoder.onehots if spans[each.position][0] == k)
    return pd.Series(np.array([*coding.categories, None], object)[rows[:, own].argmax(axis=1)], dtype=object)
