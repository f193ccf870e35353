import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, strategies
from scipy import stats

from dmckp.report.significance import compare, fewest_datasets_to_differ, holm, wilcoxon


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


def counted(gains):
    """The share of all sign patterns whose T, as Demšar defines it, is no greater than that of the gains."""
    gains = list(gains)
    if gains.count(0) % 2:
        gains.remove(0)
    sizes = [abs(gain) for gain in gains]
    ranks = [sum(other < size for other in sizes) + (sizes.count(size) + 1) / 2 for size in sizes]
    plus = sum(rank if gain > 0 else rank / 2 for rank, gain in zip(ranks, gains, strict=True) if gain >= 0)
    total = sum(ranks)
    sums = [sum(itertools.compress(ranks, signs)) for signs in itertools.product((0, 1), repeat=len(ranks))]
    statistic = min(plus, total - plus)
    return sum(min(each, total - each) <= statistic for each in sums) / len(sums)


@given(strategies.lists(strategies.integers(-3, 6), min_size=1, max_size=11))
@example([0])
@example([0, 0, 0, 0])
@example([0, 0, 0, 1, 1, 2, 3, 4, 5, -1])
def test_wilcoxon_equals_a_count_of_all_sign_patterns(gains):
    assert wilcoxon(np.array(gains)) == pytest.approx(counted(gains))


def test_wilcoxon_without_ties_equals_scipys():
    untied = np.random.default_rng(0).normal(0.3, size=30)
    assert wilcoxon(untied) == pytest.approx(stats.wilcoxon(untied, method="exact").pvalue)


def test_ties_count_against_a_difference():
    scores = pd.DataFrame({"a": 0.5 + np.r_[np.arange(1, 7), np.zeros(20)] / 100, "b": 0.5})
    assert list(compare(scores[:6]).pairs["differ"]) == [True]
    assert list(compare(scores).pairs["differ"]) == [False]


@pytest.mark.parametrize(("methods", "fewest"), [(2, 6), (3, 7), (4, 8), (5, 9), (6, 10), (7, 10), (8, 11)])
def test_the_clearest_scores_differ_from_the_fewest_datasets_on(methods, fewest):
    scores = pd.DataFrame(np.outer(np.arange(1, fewest + 1), np.arange(methods)))
    assert fewest_datasets_to_differ(methods) == fewest
    assert compare(scores).pairs["differ"].all()
    assert not compare(scores[1:]).pairs["differ"].any()
