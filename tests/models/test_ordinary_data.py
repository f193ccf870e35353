"""Right answers from the default regressor on tables that once misled it."""

import numpy as np
import pandas as pd
import pytest

from dmckp import AutoMKLRegressor


def test_a_trend_does_not_turn_back_at_the_end_of_the_first_year():
    X = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=375)})
    y = np.arange(375) + np.random.default_rng(0).normal(size=375)
    assert AutoMKLRegressor().fit(X[:360], y[:360]).predict(X[360:]) == pytest.approx(y[360:], abs=20)


def test_a_code_in_a_third_of_the_targets_is_left_out():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X @ [1, 2, 3]
    with pytest.warns(UserWarning, match="9999"):
        model = AutoMKLRegressor().fit(X[:300], np.where(np.arange(300) % 3, y[:300], -9999))
    assert model.score(X[300:], y[300:]) > 0.95
