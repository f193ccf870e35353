"""Runs whose results mean less than they seem to, and folders that are not as a run left them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dmckp.cli import main
from dmckp.tasks.class_metrics import UNRESOLVED, area_under_curve

SMALL = "run quick --datasets monks-1 --methods average --splits 1 --out r --workers 0 --offline"


def dmckp(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stderr


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_svm_that_finds_no_direction_scores_a_half_and_is_flagged():
    said = dmckp("run quick --datasets monks-2 --methods linear,easymkl --splits 5 --out r --workers 0 --offline")
    results, decisions = pd.read_csv("r/results.csv").fillna({"flags": ""}), pd.read_csv("r/predictions.csv")
    spreads = decisions.groupby(["method", "split"], sort=False)["decision"].agg(np.ptp).to_numpy()
    flat = results[spreads < 1e-3]
    assert len(flat) and set(flat["score"]) == {0.5} and set(flat["flags"]) == {UNRESOLVED}
    assert set(results["flags"][results["method"] == "easymkl"]) == {""}
    assert "Flagged" in said


def test_scores_within_the_resolution_tie_as_counted_pair_by_pair():
    random = np.random.default_rng(0)
    scores, positive = random.integers(3, size=200) + random.normal(0, 1e-4, 200), random.random(200) < 0.4
    gaps = scores[positive, None] - scores[~positive]
    assert area_under_curve(scores, positive, 1e-3) == pytest.approx(np.mean((gaps > 1e-3) + (abs(gaps) <= 1e-3) / 2))


def test_tiny_scores_of_a_kernel_near_the_identity_keep_their_order():
    Path("e.toml").write_text(
        'datasets = ["wine"]\nmethods = ["average"]\nmetric = "auc"\neach_pair = true\n'
        'protocol = {splits = 1}\nkernels = {family = "rbf", gammas = [5]}\n'
    )
    dmckp("run e.toml --out r --workers 0 --offline")
    assert pd.read_csv("r/predictions.csv").groupby("dataset")["decision"].std().max() < 1e-3
    assert pd.read_csv("r/results.csv")["score"].min() > 0.95


def test_a_run_without_any_score_says_why_and_fails():
    pd.DataFrame({"x": np.arange(30) / 7, "y": ["ill"] + ["well"] * 29}).to_csv("t.csv", index=False)
    said = dmckp("run t.csv --target y --methods average --splits 2 --workers 0 --offline", code=1)
    assert "Error: No cell has a score. The test rows of every split lack a class" in said
    assert "Every dataset was left out" in dmckp("run multiclass --datasets keystrokes --workers 0 --offline", code=1)


def test_a_run_reports_methods_that_learn_nothing_but_not_rows_that_are_equal_by_chance():
    pd.DataFrame({"x": list("ab") * 50, "y": ["ill"] * 10 + ["well"] * 90}).to_csv("t.csv", index=False)
    said = dmckp("run t.csv --target y --methods average --metric accuracy --splits 2 --workers 0 --offline")
    assert "of the held-out rows" not in said
    assert "No better than a constant on t: average." in said


@pytest.mark.parametrize("content", ['{"format": "dmckp-res', "", "[]", '{"format_version": 1}'])
def test_a_damaged_manifest_is_named_and_the_run_mends_it(content):
    dmckp(SMALL)
    Path("r/manifest.json").write_text(content)
    for command in ("status", "report"):
        assert "manifest.json is damaged" in dmckp(f"{command} r", code=2)
    assert "ran 0 jobs" in dmckp(SMALL)
    dmckp("status r")


def test_no_report_removes_one_of_other_results_and_nothing_else():
    dmckp(f"{SMALL} --report")
    Path("r/report/notes.txt").write_text("mine")
    dmckp(f"{SMALL} --no-report")
    assert Path("r/report.html").exists()
    dmckp(f"{SMALL} --no-report --seed 5")
    assert not Path("r/report.html").exists()
    assert [path.name for path in Path("r/report").iterdir()] == ["notes.txt"]


def test_running_out_of_memory_is_one_message(monkeypatch):
    monkeypatch.setattr("dmckp.experiments.plan.make_plan", lambda *_: np.empty(2**58))
    assert "ran out of memory" in dmckp(SMALL, code=1)
