"""The models with nothing to tune, the regressor and their run, as earlier releases stored them."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dmckp import load_model
from dmckp.cli import main

RELEASES = [path.parent for path in sorted(Path(__file__).parent.glob("*/auto/expected.json"))]
MODELS = ["classes", "rules", "numbers", "dates", "groups", "leaves", "sequences", "sequences-beside", "regressor"]
pytestmark = pytest.mark.filterwarnings("ignore:Of 10 samples, 1 lack")


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda path: path.parent.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))


def dmckp(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def expected(name):
    return json.loads(Path("expected.json").read_text())[name]


def assert_same(found, stored):
    if isinstance(stored[0], str):
        assert list(found) == stored
    else:
        np.testing.assert_allclose(np.asarray(found, float), stored, atol=1e-8)


@pytest.mark.parametrize("resaved", [False, True])
@pytest.mark.parametrize("name", [*MODELS, "file", "views"])
def test_a_model_gives_its_answers(name, resaved):
    if resaved:
        load_model(f"{name}.model").save(f"{name}.model")
    model, answers = load_model(f"{name}.model"), expected(name)
    table = (pd.read_parquet if name == "views" else pd.read_csv)(answers.pop("table"))
    # For a row that lacks a view, the release trained another model.
    whole = np.flatnonzero(table["genes"].notna().any(axis=1)) if name == "views" else range(len(table))
    assert len(whole) >= len(table) - 1
    for method, values in answers.items():
        assert_same(np.asarray(getattr(model, method)(table))[whole], [values[k] for k in whole])


@pytest.mark.parametrize("name", [*MODELS, "file"])
def test_predict_prints_them(name):
    printed = pd.read_csv(io.StringIO(dmckp(f"predict {name}.model new.csv --workers 0 --offline").stdout))
    assert_same(printed["prediction"], expected(name)["predict"])


def test_the_run_keeps_its_scores_and_gets_a_report():
    before = pd.read_csv("run/results.csv")
    assert "finished. 4 of 4 cells" in dmckp("status run").stdout
    dmckp("report run")
    score = before.query("method == 'auto'")["score"].mean()
    assert f"{score:.3f}" in Path("run/report.html").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(pd.read_csv("run/results.csv"), before)
