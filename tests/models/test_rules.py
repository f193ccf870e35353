import io
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from dmckp import Conjunctive, EasyMKL, InputError, MKLClassifier, catalogue
from dmckp.cli import main
from tests import oracles


def small_table(seed, rows=50, classes=2):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.choice(list("abc"), (rows, 4)), columns=list("pqrs"))
    return table, ((table["p"] == table["q"]) + random.integers(5, size=rows) // 3) % classes


def test_the_heaviest_rules_of_tic_tac_toe_are_the_eight_lines():
    game = catalogue.load("tic-tac-toe", offline=True)
    model = MKLClassifier(learner=EasyMKL(0.5), C=1).fit(game.table, np.array(game.classes)[game.labels])
    board = np.array(game.table.columns).reshape(3, 3)
    lines = [*board, *board.T, board.diagonal(), board[:, ::-1].diagonal()]
    rules = model.rules(8, degree=3, label="positive")
    assert set(rules["rule"]) == {" AND ".join(f"{square} = x" for square in line) for line in lines}
    assert (rules["precision"] == 1).all() and sorted(rules["coverage"] * 958) == pytest.approx([78] * 6 + [90] * 2)


@given(st.integers(0, 100), st.integers(1, 30), st.sampled_from([None, 1, 2, 3, 4]), st.sampled_from([None, 0, 1]))
def test_the_search_equals_listing_every_rule(seed, top, degree, label):
    table, y = small_table(seed)
    model = MKLClassifier().fit(table, y)
    every = {}
    for d in [degree] if degree else range(1, 5):
        for columns in itertools.combinations("pqrs", d):
            sums = table.iloc[model.support_].assign(v=model.dual_coef_[0]).groupby(list(columns))["v"].sum()
            for values, total in zip(sums.index.to_frame().to_numpy(), sums, strict=True):
                text = " AND ".join(f"{name} = {value}" for name, value in zip(columns, values, strict=True))
                every[text] = model.weights_[0, d - 1] / math.comb(4, d) * total
    sizes = sorted((abs(w) for w in every.values() if abs(w) > 1e-12 and label in (None, w > 0)), reverse=True)
    found = model.rules(top, degree, label=label)
    assert list(found["weight"].abs()) == pytest.approx(sizes[:top]) and found.attrs["complete"]
    for rule, _, weight, speaks_for, against, coverage, precision in found.itertuples(index=False):
        met = table.eval(" and ".join(f"{each[0]} == '{each[-1]}'" for each in rule.split(" AND ")))
        assert (speaks_for, against) == (weight > 0, weight < 0)
        assert (weight, coverage, precision) == pytest.approx((every[rule], met.mean(), (y[met] == speaks_for).mean()))


@pytest.mark.parametrize("kind", ["one-hot", "unseen", "bins", "uneven"])
def test_a_new_rows_rules_and_the_bias_are_its_decision_value(kind):
    table, y = small_table(0)
    if kind == "unseen":
        table.iloc[40:, 0] = "new"
    elif kind == "bins":
        table["s"] = np.where(np.arange(50) % 7, oracles.real_rows(50)[:, 0], np.nan)
    elif kind == "uneven":
        table = pd.DataFrame(oracles.uneven_rows(50, 7))
    model = MKLClassifier(Conjunctive()).fit(table[:40], y[:40])
    for k in range(40, 50):
        total = model.explain(table.iloc[k], top=None)["weight"].sum() + model.intercept_[0]
        assert total == pytest.approx(model.decision_function(table[k : k + 1])[0], abs=1e-10)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_rules_name_their_classes(multiclass):
    table, _ = small_table(0, 90)
    model = MKLClassifier(multiclass=multiclass).fit(table, table["p"].str.upper())
    best = model.rules(1, label="B").iloc[0]
    assert (best["rule"], best["class"], best["precision"]) == ("p = b", "B", 1)
    why = model.explain(table[:1])
    assert ((why["class"] == why.attrs["prediction"]) | (why["against"] == why.attrs["prediction"])).all()


def test_a_search_that_is_cut_short_says_so_and_other_kernels_have_no_rules():
    table, y = small_table(0)
    with pytest.warns(UserWarning, match="cut short"):
        assert not MKLClassifier().fit(table, y).rules(degree=3, max_nodes=10).attrs["complete"]
    with pytest.raises(InputError, match="conjunctive kernels"):
        MKLClassifier().fit(oracles.real_rows(50), y).rules()


def test_the_command_explains_a_model_file_and_a_row(tmp_path):
    table, y = small_table(0)
    table.rename(columns={"p": "=p"}).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    model, data = str(tmp_path / "model"), str(tmp_path / "t.csv")
    settings = ["--learner", "pnorm", "--set", "p=1.5", "--machine", "komd", "--C", "1"]
    assert CliRunner().invoke(main, ["fit", data, "--target", "y", "--out", model, *settings]).exit_code == 0
    printed = pd.read_csv(io.StringIO(CliRunner().invoke(main, ["explain", model, "--csv", "--top", "50"]).stdout))
    assert len(printed) == 50 and printed["rule"].str.startswith("'=p = ").any()
    row = CliRunner().invoke(main, ["explain", model, data, "--row", "2"])
    assert f"q = {table['q'][1]}" in row.stdout and "its other rules +0," in row.stderr.replace("-0,", "+0,")
    for flags in ([data], [data, "--row", "51"], ["--degree", "5"], ["--class", "z"]):
        assert CliRunner().invoke(main, ["explain", model, *flags]).exit_code == 2
