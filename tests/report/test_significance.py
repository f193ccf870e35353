import numpy as np
import pandas as pd
import pytest

from dmckp.report.significance import compare, holm


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_clear_winner_is_set_apart_from_two_equals():
    gains = np.arange(1, 11) / 1000
    found = compare(pd.DataFrame({"a": 0.8 + gains * (-1) ** np.arange(10), "b": 0.8, "best": 0.9 + gains}))
    assert list(found.ranks.items()) == [("best", 1), ("a", 2.5), ("b", 2.5)]
    # Friedman's χ² is 12N / (k(k + 1)) · Σ(R − 2)², and ten wins of ten have a two-sided chance of 2 / 2¹⁰.
    assert found.friedman == pytest.approx((15, np.exp(-7.5)))
    assert list(found.pairs["holm"][:2]) == pytest.approx([3 * 2 / 1024] * 2)
    assert found.groups == [(1, 2)]
    assert found.critical_difference == pytest.approx(2.343 * np.sqrt(12 / 60), abs=1e-3)  # Demšar's Table 5


def test_ties_and_too_few_datasets():
    tied = compare(pd.DataFrame(1.0, range(4), list("abc")))
    assert (tied.friedman, tied.groups, list(tied.pairs["holm"])) == ((0, 1), [(0, 2)], [1, 1, 1])
    assert compare(pd.DataFrame({"a": [1, 2, np.nan], "b": [1, 2, 3]})) is None
