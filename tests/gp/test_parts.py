"""A likelihood, a kernel term or a kind of column is one class, and one line that registers it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from dmckp import AutoMKLRegressor, join_views, load_model
from dmckp.data import kinds
from dmckp.gp.likelihoods import LIKELIHOODS, Gaussian
from dmckp.gp.process import GaussianProcess
from dmckp.gp.terms import TERMS, ViewTerm
from dmckp.kernels import Features

pytestmark = pytest.mark.filterwarnings("ignore:Of .* samples", "ignore:The target is wild")
X = np.random.default_rng(0).normal(size=(160, 400))


def views(width):
    return join_views({name: pd.DataFrame(X[:, k::2][:, :width]).add_prefix("g") for k, name in enumerate("ab")})


def test_robust_noise_is_one_registered_likelihood(monkeypatch):
    features, y = X[:, :2], X[:, 0] + X[:, 1]

    def score():
        return AutoMKLRegressor().fit(features[:100], np.r_[-9999, y[1:100]]).score(features[100:], y[100:])

    assert score() > 0.99
    monkeypatch.setitem(LIKELIHOODS, "regression", [Gaussian])
    assert score() < 0


class Squares(ViewTerm):
    name = "squares"

    def inputs(self, features):
        return Features.from_reals(features.dense[:, :2] ** 2 * 10)

    @property
    def kernel_names(self):
        return [f"{name}, of squares" for name in self.family.names]


def test_a_registered_term_is_weighed_and_stored(tmp_path):
    table, y = views(200), X[:, 0] ** 2
    before = AutoMKLRegressor().fit(table[:100], y[:100]).score(table[100:], y[100:])
    TERMS.append(Squares)
    try:
        AutoMKLRegressor().fit(table[:100], y[:100]).save(tmp_path / "model")
        model = load_model(tmp_path / "model")
    finally:
        TERMS.remove(Squares)
    assert before < 0.3 and model.score(table[100:], y[100:]) > 0.8
    assert "of squares" in model.weight_table_.iloc[0].idxmax()


@dataclass(frozen=True)
class Stars(kinds.Kind):
    name = "stars"
    dtype = "f"

    @classmethod
    def fit(cls, column):
        return cls() if all(set(text) == {"★"} for text in column.texts.to_pylist()) and len(column.texts) else None

    def convert(self, column):
        return column.by_row(np.array([len(text) for text in column.texts.to_pylist()], float))


def test_a_registered_kind_is_found_and_stored(monkeypatch, tmp_path):
    monkeypatch.setitem(kinds.KINDS, "stars", Stars)
    kinds.KINDS["category"] = kinds.KINDS.pop("category")  # it fits all, so it comes last
    counts = np.tile([1, 2, 3, 5, 6, 7], 10)
    table = pd.DataFrame({"rating": ["★" * count for count in counts]})
    AutoMKLRegressor().fit(table, counts + X[:60, 0] / 10).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.schema_.kinds == [Stars()]
    assert model.predict(pd.DataFrame({"rating": ["★★★★"]}))[0] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("width", [3, 200])
def test_a_row_that_lacks_a_view_trains_nothing_and_is_less_certain(width, monkeypatch):
    table, y = views(width), X[:, 0] + X[:, 1]
    model = AutoMKLRegressor().fit(table[:100], y[:100])
    monkeypatch.setattr(GaussianProcess, "fit", None)
    lacking = table[["a"]][100:]
    assert np.corrcoef(model.predict(lacking), X[100:, 0])[0, 1] > 0.9
    low, high = model.predict_interval(lacking).T
    assert np.mean((low < y[100:]) & (y[100:] < high)) > 0.8
