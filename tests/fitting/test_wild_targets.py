import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dmckp import AutoMKLRegressor, MKLRegressor
from dmckp.cli import main
from dmckp.gp.likelihoods.robust import far_out

VIEWS = {"a": [0, 1], "b": list(range(2, 40))}


def sample(columns=3):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, columns))
    return X, 3 * X[:, 0] + 2 * X[:, 1] + random.normal(0, 0.3, 400)


@pytest.mark.parametrize("wild", [[-9999], [9999, 1e6, -9999], [-9999] * 4], ids=str)
@pytest.mark.parametrize("model", [AutoMKLRegressor(), AutoMKLRegressor(views=VIEWS), MKLRegressor()], ids=repr)
def test_wild_targets_are_named_and_do_no_harm(model, wild):
    X, y = sample(40 if getattr(model, "views", None) else 3)
    y[7 : 7 + len(wild)] = wild
    with pytest.warns(UserWarning, match=rf"wild in row 8 \({wild[0]}\)"):
        model.fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.97 and len(model.support_) == 200 - len(wild)


def test_far_targets_that_a_feature_explains_stay():
    X, y = sample()
    X[:, 2] = np.arange(400) < 4
    with warnings.catch_warnings(action="error"):
        model = AutoMKLRegressor().fit(X[:200], (y + 1000 * X[:, 2])[:200])
    np.testing.assert_allclose(model.predict(X[:4]), 1000 + y[:4], rtol=0.02)


def test_heavy_tails_are_seldom_taken_for_wild_and_hide_no_code():
    random, ones = np.random.default_rng(0), np.ones(300)
    tails = [
        random.lognormal(0, 2, (100, 300)),
        random.pareto(1.5, (100, 300)),
        random.lognormal(4, 1.5, (100, 300)) * (random.random((100, 300)) < 0.1),
        random.poisson(0.1, (100, 300)),
    ]
    assert np.mean([far_out(y, ones).any() for y in np.concatenate(tails)]) <= 0.02
    assert far_out(np.append(-9999, random.lognormal(4, 1, 299)), ones).nonzero()[0].tolist() == [0]


def test_fit_names_the_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = sample()
    y[41] = -9999
    pd.DataFrame(X[:100], columns=list("abc")).assign(y=y[:100]).to_csv("t.csv", index=False)
    with warnings.catch_warnings(action="always"):
        result = CliRunner().invoke(main, ["fit", "t.csv", "--target", "y", "--out", "m"])
    assert result.exit_code == 0 and "row 42 (-9999)" in result.stderr


def test_a_run_neither_trains_on_a_wild_row_nor_scores_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = sample()
    y[41] = -9999
    pd.DataFrame(X[:100], columns=list("abc")).assign(y=y[:100]).to_csv("t.csv", index=False)
    with warnings.catch_warnings(action="always"):
        line = "run t.csv --target y --methods auto,evidence --splits 3 --workers 0 --out r --cache c"
        result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0 and "row 42 (-9999)" in result.stderr
    assert pd.read_csv("r/results.csv")["score"].min() > 0.9
