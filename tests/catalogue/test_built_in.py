import os
from pathlib import Path

import numpy as np
import pytest

from dmckp import catalogue
from dmckp.catalogue.built_in import generate


@pytest.mark.parametrize(
    ("name", "positives", "positive", "negative"),
    [
        ("monks-1", 216, "331342", "121122"),
        ("monks-2", 142, "112222", "111222"),
        ("monks-3", 228, "131131", "131231"),
    ],
)
def test_monks_problems_label_every_robot_by_their_rule(name, positives, positive, negative):
    features, labels = generate(name)
    label_of = dict(zip(map("".join, features), labels, strict=True))
    assert len(label_of) == 432
    assert (labels == "positive").sum() == positives
    assert (label_of[positive], label_of[negative]) == ("positive", "negative")


def test_tic_tac_toe_lists_wins_of_x_then_wins_of_o_then_draws():
    features, labels = generate("tic-tac-toe")
    boards = ["".join(row) for row in features]
    assert len(set(boards)) == len(boards) == 958
    assert labels.tolist() == ["positive"] * 626 + ["negative"] * 332
    assert (boards[0], boards[626], boards[-1]) == ("xxxxooxoo", "xxoxxoobo", "ooxxxooxx")


@pytest.mark.skipif(not os.environ.get("DMCKP_DATA"), reason="needs the datasets in $DMCKP_DATA")
def test_tic_tac_toe_equals_the_published_file_row_for_row(tmp_path):
    published = catalogue.load("tic-tac-toe", Path(os.environ["DMCKP_DATA"]), offline=True)
    generated = catalogue.load("tic-tac-toe", tmp_path, offline=True)
    assert (published.origin, generated.origin) == ("data-dir", "generated")
    assert generated.table.equals(published.table)
    assert np.array_equal(generated.labels, published.labels)
