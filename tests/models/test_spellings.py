"""Estimators read new rows in the spellings of training, and count the values that they never saw."""

import numpy as np
import pandas as pd
import pytest

from dmckp import MKLClassifier, MKLClassifierCV
from dmckp.io.matching import UnseenWarning

pytestmark = pytest.mark.filterwarnings("error::dmckp.io.matching.UnseenWarning")
Y = ["a", "b"] * 10


@pytest.mark.parametrize("kernels", ["auto", "polynomial", {"bits": ["c"], "rest": ["d"]}])
@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["red", "blue"], ["Red", " BLUE"]),
        ([True, False], [1, 0]),
        ([True, False], ["TRUE", "FALSE"]),
        ([1, 0], [True, False]),
        ([1, 0], ["True", "False"]),
        (["TRUE", "FALSE"], [True, False]),
        (["2024-01-31", "2024-02-01"], pd.to_datetime(["2024-01-31", "2024-02-01"])),
    ],
)
def test_other_spellings_give_the_same_decisions(kernels, trained, new):
    table = pd.DataFrame({"d": "same", "c": trained * 10})
    model = MKLClassifier(kernels, C=10).fit(table, Y)
    respelt = pd.DataFrame({"c": new, "d": "same"})
    before = respelt.copy()
    np.testing.assert_allclose(model.decision_function(respelt), model.decision_function(table[:2]))
    assert list(model.predict(respelt)) == ["a", "b"]
    pd.testing.assert_frame_equal(respelt, before)


def test_unseen_values_are_counted_in_one_warning():
    model = MKLClassifier().fit(pd.DataFrame({"c": ["red", "blue"] * 10, "d": ["x", "y"] * 10}), Y)
    with pytest.warns(UnseenWarning, match=r"10,000 in column 'c' \('green'\); 5,000 in column 'd'") as caught:
        model.predict(pd.DataFrame({"c": ["green", "green", "Red"] * 5000, "d": ["x", "z", "y"] * 5000}))
    assert len(caught) == 1


def test_folds_do_not_warn_of_rare_values():
    table = pd.DataFrame({"c": ["red", "blue"] * 9 + ["Red", "green"], "x": np.linspace(0, 0.1, 20)})
    assert MKLClassifierCV(Cs=[10], lams=[0.5], probability=True).fit(table, Y).score(table, Y) == 1


@pytest.mark.parametrize("slip", ["WELL", "well.", "ｗｅｌｌ"])
def test_labels_that_look_alike_are_reported(slip):
    with pytest.warns(UserWarning, match="labels that differ only by"):
        MKLClassifier().fit([[k / 3] for k in range(9)], ["ill"] * 4 + ["well"] * 4 + [slip])
