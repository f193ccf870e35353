"""Deviations tell what training never showed."""

import numpy as np
import pandas as pd
import pytest

from dmckp import AutoMKLClassifier, AutoMKLRegressor, MKLRegressor

RANDOM = np.random.default_rng(0)
X, NOISE = pd.DataFrame(RANDOM.normal(size=(200, 40))).add_prefix("x"), RANDOM.normal(size=200)
VIEWS = {"a": list(X)[:2], "b": list(X)[2:]}
MODELS = pytest.mark.parametrize(
    ("model", "width"), [(AutoMKLRegressor(), 2), (AutoMKLRegressor(views=VIEWS), 40), (MKLRegressor(), 2)], ids=repr
)


def rows(width, x0):
    return (0 * X.iloc[: len(x0), :width]).assign(x0=x0)


def test_a_line_goes_on():
    x = np.linspace(0, 10, 100)[:, None]
    model = AutoMKLRegressor().fit(x, 3 * x[:, 0] + 0.3 * NOISE[:100])
    (near, far), means = model.predict_interval([[5], [20]]), model.predict([[20]])
    assert far[0] < 60 < far[1] < far[0] + 20 and np.ptp(near) < 1.5 and means[0] == pytest.approx(60, abs=2)


@MODELS
def test_far_values_widen_the_deviation_to_hold_the_trend(model, width):
    values = np.array([8, 30, -1000])
    mean, std = model.fit(X.iloc[:, :width], 10 * X["x0"] + NOISE).predict(rows(width, values), return_std=True)
    assert (np.abs(mean - 10 * values) < 1.64 * std).all()


@pytest.mark.parametrize("doses", [(10, 20), (1, 2)])
def test_a_dose_beyond_two_is_uncertain(doses):
    dose = np.resize(doses, (200, 1))
    model = AutoMKLRegressor().fit(dose, 20 * dose[:, 0] / doses[0] + NOISE)
    seen, unseen = model.predict_interval([[doses[1]], [2 * doses[1]]])
    assert 37 < seen[0] < 40 < seen[1] < 43 and unseen[0] < 80 < unseen[1]


@MODELS
def test_a_first_blank_has_the_deviation_of_its_columns_effect(model, width):
    new = rows(width, [0, np.nan, 0]).assign(x1=[0, 0, np.nan])
    std = model.fit(X.iloc[:, :width], 10 * X["x0"] + NOISE).predict(new, return_std=True)[1]
    np.testing.assert_allclose(std, [1, 10, 1], rtol=0.2)
    assert model.predict(new[1:2], return_std=True)[1] == pytest.approx(std[1])


@pytest.mark.parametrize("views", [None, VIEWS], ids=["table", "views"])
def test_a_first_blank_gets_the_classs_share(views):
    width, y = 40 if views else 2, X["x0"] > 0.7
    model, new = AutoMKLClassifier(views=views).fit(X.iloc[:, :width], y), rows(width, [0, np.nan])
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], [0, y.mean()], atol=0.06)
    np.testing.assert_allclose(model.contributions(new).sum(axis=1) + model.base_value_, model.decision_function(new))


def test_later_dates_of_a_random_walk_grow_uncertain():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=300)})
    std = AutoMKLRegressor().fit(days[:200], NOISE.cumsum()).predict(days.iloc[[224, 299]], return_std=True)[1]
    assert (np.array([2.5, 5]) < std).all() and (std < [15, 30]).all()  # 5 and 10 are right
