import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from dmckp import MKLRegressor, open_cube
from tests.cli.test_own_table import dmckp


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.normal(size=120).round(3), "region": random.choice(["N", "S", "W"], 120)})
    table["price"] = (900 + 200 * table["size"] ** 2 * (table["region"] == "N") + random.normal(0, 9, 120)).round(2)
    table["stars"] = np.digitize(table["size"], [-1, 0, 1])
    table.to_csv("all.csv", index=False)
    return table


def printed(line):
    return pd.read_csv(io.StringIO(dmckp(line).stdout))


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_fit_and_predict_agree_with_python(table, style):
    table.to_csv("saved.csv", index=False, **style)
    assert "ridge" in dmckp("fit saved.csv --target price --drop stars --learner evidence --out m").stderr
    expected = MKLRegressor().fit(table[["size", "region"]], table["price"]).predict(table, return_std=True)
    np.testing.assert_allclose(printed("predict m all.csv --std")[["prediction", "std"]].T, expected)


def test_a_few_whole_numbers_are_classes_unless_the_task_says_otherwise():
    dmckp("fit all.csv --target stars --C 1 --lam 0.5 --out m")
    assert printed("predict m all.csv")["prediction"].dtype == int
    dmckp("fit all.csv --target stars --task regression --out m")
    assert printed("predict m all.csv")["prediction"].nunique() > 50


@pytest.mark.parametrize(
    ("metric", "oracle", "best"),
    [
        ("r2", metrics.r2_score, "max"),
        ("rmse", metrics.root_mean_squared_error, "min"),
        ("mae", metrics.mean_absolute_error, "min"),
    ],
)
def test_a_run_scores_selects_and_ranks_in_the_metric_s_direction(table, metric, oracle, best):
    shown = dmckp(f"run all.csv --target price --methods linear,validation --splits 2 --metric {metric} --out r").stdout
    results, predictions, tried = (pd.read_csv(f"r/{name}.csv") for name in ("results", "predictions", "candidates"))
    for row in results.itertuples():
        own, grid = (each.query(f"method == {row.method!r} and split == {row.split}") for each in (predictions, tried))
        assert row.score == pytest.approx(oracle(table["price"][own["row"]], own["prediction"]))
        assert row.validation_score == grid["validation_score"].agg(best) and row.ridge > 0
    assert re.search(r"average rank +2.00 +1.00", shown) and "in %" not in shown


def test_an_experiment_has_views_trees_a_test_table_and_a_report(table):
    table[:90].to_csv("train.csv", index=False)
    table[90:].to_csv("test.csv", index=False)
    Path("e.toml").write_text(
        'datasets = ["t"]\nmethods = ["evidence", "boosting"]\nviews = { a = ["size", "region"], b = ["stars"] }\n'
        '[table.t]\npath = "train.csv"\ntest = "test.csv"\ntarget = "price"\n'
    )
    dmckp("run e.toml --out r --report")
    model = MKLRegressor({"a": ["size", "region"], "b": ["stars"]}).fit(table[:90], table["price"][:90])
    np.testing.assert_allclose(pd.read_csv("r/predictions.csv")["prediction"][:30], model.predict(table[90:]))
    np.testing.assert_allclose(pd.read_csv("r/weights.csv")["weight"], model.weights_[0], atol=1e-9)
    assert {"predictions.png", "weights.png"} <= {path.name for path in Path("r/report").iterdir()}


def test_a_stray_word_in_the_target_is_named(table):
    table.astype({"price": object}).replace(table["price"][4], "tbd").to_csv("odd.csv", index=False)
    assert "'tbd' in row 5" in dmckp("fit odd.csv --target price --out m", 2).stderr


def test_fit_keeps_a_cube_if_asked():
    dmckp("fit all.csv --target price --learner evidence --out plain")
    dmckp("fit all.csv --target price --out m --cube full --cache cubes")
    (cube,) = Path("cubes").glob("*.zarr")
    assert open_cube(cube).shape == (10, 120, 120)
    np.testing.assert_allclose(printed("predict m all.csv"), printed("predict plain all.csv"), rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("fit all.csv --target price --out m --C 3 --probability", "--C, --probability have"),
        ("fit all.csv --target region --out m --C 3 --lam 1 --metric f1", "--metric has"),
        ("fit all.csv --target region --out m --C 3 --lam 1 --ridge 1", "--ridge has"),
        ("predict m all.csv --cube full", "--cube has"),
        ("predict m all.csv --scores", "--scores has"),
        ("run quick --dry-run --separator ;", "--separator has"),
        ("run all.csv --target price --dry-run --data-dir .", "--data-dir has"),
    ],
)
def test_a_flag_without_effect_says_so(line, flags):
    assert "no effect" not in dmckp("fit all.csv --target price --out m").stderr
    assert f"{flags} no effect" in dmckp(line).stderr
