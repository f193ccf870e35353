import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import f1_score

from dmckp import EasyMKL, MKLClassifier
from dmckp.cli import main


def dmckp(line, code=0):
    result = CliRunner().invoke(main, [*line.split(), "--workers", "0", "--offline"], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": [f"{k:04}" for k in range(150)], "patient": np.arange(150) // 5})
    table["size"], table["region"] = random.normal(size=150).round(3), random.choice(["NA", "EU", "AS"], 150)
    table["outcome"] = np.where(
        (table["size"] + random.normal(0, 0.3, 150) > 0) & (table["region"] != "EU"), "ill", "well"
    )
    table.to_csv("all.csv", index=False)
    table[:100].to_csv("train.csv", index=False)
    table[100:].iloc[:, ::-1].to_csv("test.csv", index=False)
    return table


def test_fit_and_predict_agree_with_python_and_keep_order_and_ids(table):
    dmckp("fit train.csv --target outcome --drop id,patient --lam 0.3 --C 10 --out m")
    printed = pd.read_csv(io.StringIO(dmckp("predict m test.csv --id id --scores").stdout), dtype={"id": str})
    model = MKLClassifier(learner=EasyMKL(0.3), C=10).fit(table[["size", "region"]][:100], table["outcome"][:100])
    assert list(printed["id"]) == list(table["id"][100:])
    assert list(printed["prediction"]) == list(model.predict(table[100:]))
    np.testing.assert_allclose(printed["score"], model.decision_function(table[100:]), atol=1e-9)


def test_fit_tunes_what_is_not_given_and_says_what_it_chose():
    said = dmckp("fit all.csv --target outcome --groups patient --C 10 --metric f1 --positive ill --out m").stderr
    assert "'id' looks like a row id" in said
    assert "polynomial kernels" in said
    assert "C = 10: cross-validated f1 0." in said


def test_groups_stay_together(table):
    dmckp("run all.csv --target outcome --groups patient --methods average --splits 3 --out r")
    tested = pd.read_csv("r/predictions.csv")
    assert set(tested.groupby(["split", tested["row"] // 5]).size()) == {5}
    assert tested.groupby("split")["row"].apply(tuple).nunique() == 3


def test_a_test_table_is_scored_for_the_positive_class(table):
    dmckp("run train.csv --target outcome --test test.csv --metric f1 --positive ill --methods easymkl --out r")
    tested, (score,) = pd.read_csv("r/predictions.csv"), pd.read_csv("r/results.csv")["score"]
    assert list(tested["row"]) == list(range(50))
    assert list(tested["label"]) == list(table["outcome"][100:])
    assert score == pytest.approx(f1_score(tested["label"], tested["prediction"], pos_label="ill"))


@pytest.mark.parametrize("family", ["polynomial", "conjunctive"])
def test_scaling_and_binning_never_see_test_rows(table, family):
    decisions = []
    for size in (0.0, 1e6):
        table[100:].assign(size=[*table["size"][100:110], *[size] * 40]).to_csv("test.csv", index=False)
        dmckp(f"run train.csv --target outcome --test test.csv --drop id --kernels {family} --methods easymkl --out r")
        decisions.append(pd.read_csv("r/predictions.csv")["decision"])
    np.testing.assert_allclose(decisions[0][:10], decisions[1][:10], atol=1e-9)
    assert not np.allclose(decisions[0][10:], decisions[1][10:])


def test_an_experiment_can_name_a_multiclass_table():
    Path("e.toml").write_text(
        'datasets = ["mine"]\nmethods = ["rbf"]\ndecompositions = ["ovo", "ovr"]\nprotocol = {splits = 1}\n'
        '[table.mine]\npath = "all.csv"\ntarget = "region"\ndrop = ["id"]\n'
    )
    dmckp("run e.toml --out r")
    assert set(pd.read_csv("r/weights.csv", keep_default_na=False)["positive"]) == {"NA", "EU", "AS"}


def test_labels_that_look_like_formulas_stay_text(table):
    table.replace({"ill": "=1+1", "well": "-1"}).to_csv("odd.csv", index=False)
    dmckp("fit odd.csv --target outcome --lam 0.5 --C 10 --out m")
    assert set(dmckp("predict m odd.csv").stdout.split()) == {"prediction", "'=1+1", "-1"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run all.csv --target outcom", "Did you mean 'outcome'"),
        ("run all.csv", "--target COLUMN"),
        ("run all.csv --target size --task classification", "merge the rare ones"),
        ("run all.csv --target outcome --task regression", "which is not a number"),
        ("run all.csv --target size --methods easymkl", "easymkl needs classes"),
        ("run all.csv --target size --metric auc", "Choose from: r2, rmse, mae"),
        ("run all.csv --target size --positive 1", "--positive needs classes"),
        ("run one.csv --target outcome", "only one class, 'ill'"),
        ("run gap.csv --target outcome", "row 4 (line 5)"),
        ("run all.csv --target outcome --positive sick", "no class 'sick'"),
        ("run all.csv --target outcome --groups patent", "Did you mean 'patient'"),
        ("run all.csv --target outcome --groups region", "3 groups"),
        ("run all.csv --target outcome --test lacking.csv", "no column 'size'"),
        ("run quick --groups patient", "--groups is for a table"),
        ("fit empty.csv --target outcome --out m", "empty"),
        ("fit all.csv --target outcome --out train.csv", "is left alone"),
        ("fit all.csv --target outcome --lam 3 --out m", "from 0 to 1"),
        ("predict all.csv all.csv", "no dmckp model"),
    ],
)
def test_bad_input_gets_one_message(table, line, message):
    table.assign(outcome="ill").to_csv("one.csv", index=False)
    table.assign(outcome=table["outcome"].where(table.index != 3)).to_csv("gap.csv", index=False)
    table.drop(columns="size").to_csv("lacking.csv", index=False)
    Path("empty.csv").touch()
    errors = [each for each in dmckp(line, code=2).stderr.splitlines() if each.startswith("Error")]
    assert len(errors) == 1
    assert message in errors[0]
