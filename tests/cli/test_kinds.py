"""Commands and estimators give the right answers on columns as people really write them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dmckp import (
    AutoMKLClassifier,
    AutoMKLRegressor,
    MKLClassifier,
    MKLClassifierCV,
    MKLRegressor,
    ReadOptions,
    load_model,
    read_table,
)
from dmckp.cli import main
from dmckp.io.matching import UnseenWarning
from dmckp.kernels import Spectrum

pytestmark = pytest.mark.filterwarnings("always::UserWarning")
MONTHS = pd.date_range("2015-01-01", periods=48, freq="MS")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dmckp(line, code=0):
    result = CliRunner().invoke(main, [*line.split(), "--workers", "0", "--offline"], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def predicted(flags="", **columns):
    pd.DataFrame(columns).to_csv("new.csv", index=False)
    return pd.read_csv(io.StringIO(dmckp(f"predict m new.csv {flags}").stdout), dtype=str)["prediction"].tolist()


@pytest.mark.parametrize("flags", ["", "--learner evidence"])
def test_a_date_predicts_alike_in_any_batch_and_spelling(flags):
    days = [f"{day.month}/1/{day.year}" for day in MONTHS]
    pd.DataFrame({"day": days, "y": np.arange(48) / 2}).to_csv("train.csv", index=False)
    dmckp(f"fit train.csv --target y --out m {flags}")
    found = [float(predicted(day=batch)[0]) for batch in (["7/1/2018"], ["7/1/2018", "7/15/2018"], ["2018-07-01"])]
    found += [float(predicted("--date-order dmy", day=["1/7/2018"])[0])]
    found += load_model("m").predict(pd.DataFrame({"day": pd.to_datetime(["2018-07-01"])})).tolist()
    assert found == pytest.approx([found[0]] * 5) and found[0] == pytest.approx(21, abs=0.3)


def test_a_run_uses_a_daily_date_and_no_patients_number():
    random, days = np.random.default_rng(0), pd.date_range("2020", periods=100)
    table = pd.DataFrame(
        {"patient": 1001 + np.arange(100), "x": random.normal(size=100), "y": np.repeat(["a", "b"], 50)}
    )
    table.to_csv("ids.csv", index=False)
    table.assign(patient=days).to_csv("days.csv", index=False)
    scores = {}
    for name in ("ids", "days"):
        dmckp(f"run {name}.csv --target y --methods auto,average,linear-model --splits 3 --out {name}")
        scores[name] = pd.read_csv(f"{name}/results.csv").groupby("method")["score"].mean()
    assert scores["ids"].max() < 0.7 and scores["days"].min() > 0.95


def test_a_doubtful_count_is_settled_by_a_flag():
    table = pd.DataFrame({"Fall": 1001 + np.arange(40), "x": [0.5, 1.5] * 20, "y": np.repeat(["a", "b"], 20)})
    table.to_csv("train.csv", index=False)
    assert "--drop 'Fall'" in dmckp("fit train.csv --target y --out m", 2).stderr
    dmckp("fit train.csv --target y --out m --numeric Fall")
    assert predicted(Fall=[1003, 1038], x=0.5) == ["a", "b"]
    model = AutoMKLClassifier(reading=ReadOptions(numeric=["Fall"])).fit(table[["Fall", "x"]], table["y"])
    assert model.score(table, table["y"]) > 0.9


def test_units_codes_and_totals_from_a_file_to_predictions():
    mass = np.random.default_rng(0).uniform(50, 100, 40).round(1)
    rows = "".join(f"{each} kg;{k % 7 + 1};{'01' if each < 75 else '1.10'}\n" for k, each in enumerate(mass))
    Path("train.csv").write_text(f"mass;visits;y\n{rows}{mass.sum():.1f} kg;{sum(k % 7 + 1 for k in range(40))};\n")
    assert "Line 42 sums up other rows" in dmckp("fit train.csv --target y --out m").stderr
    assert predicted(mass=["55.5 kg", "95"], visits=1) == ["01", "1.10"]


def test_an_id_does_not_hide_copies_from_the_folds():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(150, 5))).add_prefix("x").assign(y=random.integers(2, size=150))
    doubled = pd.concat([table, table]).assign(id=random.permutation(300))
    model = MKLClassifierCV(scoring="roc_auc").fit(doubled.drop(columns="y"), doubled["y"])
    assert model.best_score_ < 0.65


def test_a_total_in_a_frame_is_left_out():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(1, 9, (60, 2)), columns=["a", "b"]).eval("y = 2 * a + b")
    both = pd.concat([table, table.agg(["sum"]).assign(a=np.nan)])
    with pytest.warns(UserWarning, match="Row 61 sums up"):
        model = MKLRegressor().fit(both[["a", "b"]], both["y"])
    np.testing.assert_allclose(model.predict(table), MKLRegressor().fit(table[["a", "b"]], table["y"]).predict(table))


def test_a_table_that_was_read_keeps_its_kinds():
    Path("train.csv").write_text("share,y\n" + "".join(f"{k / 2}%,{k / 10}\n" for k in range(1, 200)))
    table = read_table("train.csv")
    model = AutoMKLRegressor().fit(table[["share"]], table["y"])
    assert model.score(table, table["y"]) > 0.999
    assert model.predict(pd.DataFrame({"share": ["60%", "60"]})) == pytest.approx([12, 12], abs=0.1)


@pytest.mark.parametrize("names", [[7157, 672, 1956], [0, 1, 2], [7157, "BRCA1", 1.5]])
def test_columns_named_by_numbers_are_found_by_name(names):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=names)
    model = MKLRegressor().fit(table, table[names[0]])
    model.save("m")
    for each in (model, load_model("m")):
        np.testing.assert_allclose(each.predict(table[names[::-1]]), model.predict(table.to_numpy()))


def test_bytes_match_text_but_cyclohexane_is_no_benzene():
    table = pd.DataFrame({"solvent": ["c1ccccc1", "CCO", "O"] * 20})
    model = MKLClassifier(C=10).fit(table, ["a", "b", "c"] * 20)
    assert model.predict(pd.DataFrame({"solvent": [b"c1ccccc1", b"CCO", b"O"]})).tolist() == ["a", "b", "c"]
    with pytest.warns(UnseenWarning, match="'C1CCCCC1'"):
        model.predict(pd.DataFrame({"solvent": ["C1CCCCC1"]}))


def test_rna_scores_as_its_dna_does():
    random = np.random.default_rng(0)
    reads = ["".join(random.choice(list("ACGT"), 11)) + ["GATTACA", "CCGCGGC"][k % 2] for k in range(40)]
    model = AutoMKLClassifier().fit(np.repeat(reads[:30], 3).tolist(), np.repeat(np.arange(30) % 2, 3))
    rna = [read.replace("T", "U") for read in reads[30:]]
    np.testing.assert_allclose(model.predict_proba(rna), model.predict_proba(reads[30:]))
    assert model.score(rna, np.arange(10) % 2) == 1


def test_a_named_family_gets_strings_of_digits_as_they_are():
    table = pd.DataFrame({"bits": ["000111", "0101", "0011", "010101"] * 5})
    for kernels in (Spectrum(), {"bits": (Spectrum(), ["bits"])}):
        model = MKLClassifier(kernels, C=10).fit(table, ["runs", "turns"] * 10)
        assert model.predict(pd.DataFrame({"bits": ["00001111", "01010101"]})).tolist() == ["runs", "turns"]
