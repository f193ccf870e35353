import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import StratifiedKFold

from dmckp import InputError
from dmckp.experiments.protocols import Protocol
from dmckp.tasks import Classification
from dmckp.views.dataset import Dataset


def dataset(sizes, **more):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    return Dataset(
        "toy", pd.DataFrame(index=range(len(labels))), labels, Classification(np.arange(len(sizes))), "", **more
    )


def assert_partition(parts, rows):
    assert_array_equal(np.sort(np.concatenate(parts)), np.sort(rows))


@given(st.lists(st.integers(3, 80), min_size=2, max_size=5), st.integers(0, 2**32 - 1))
def test_hold_outs_are_disjoint_and_stratified(sizes, seed):
    data = dataset(sizes)
    splits = Protocol().split(data, seed)
    assert len(splits) == 10
    for ((train, validation),), (final_train, test) in splits:
        assert_partition([train, validation, test], np.arange(sum(sizes)))
        assert_array_equal(final_train, train)
        for part, share in ((train, 0.6), (validation, 0.2), (test, 0.2)):
            counts = np.bincount(data.labels[part], minlength=len(sizes))
            assert counts.min() >= 1 and np.abs(counts - share * np.array(sizes)).max() <= 1


def test_a_class_of_one_or_two_rows_is_always_trained_on():
    data = dataset([20, 2, 1])
    assert all(set(data.labels[split.final.train]) == {0, 1, 2} for split in Protocol().split(data, 0))


@pytest.mark.parametrize("kind", ["holdout", "nested"])
def test_the_seed_decides_the_splits_and_their_number_does_not(kind):
    def test_rows(seed, splits):
        return [tuple(split.final.held_out) for split in Protocol(kind, splits).split(dataset([40, 30]), seed)]

    assert test_rows(0, 5)[:2] == test_rows(0, 2)
    assert len({*test_rows(0, 5), *test_rows(1, 5)}) == 10


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_unshuffled_nested_folds_equal_scikit_learn_even_with_a_small_class():
    data = dataset([40, 25, 9])
    splits = Protocol("nested", shuffle=False).split(data, 7)
    for split, (train, test) in zip(splits, StratifiedKFold(10).split(data.labels, data.labels), strict=True):
        assert_array_equal(split.final.train, train)
        assert_array_equal(split.final.held_out, test)
        for fold, (a, b) in zip(split.validation, StratifiedKFold(10).split(train, data.labels[train]), strict=True):
            assert_array_equal(fold.train, train[a])
            assert_array_equal(fold.held_out, train[b])


@pytest.mark.parametrize("kind", ["holdout", "nested"])
def test_an_official_test_set_gives_one_hold_out_and_a_refit(kind):
    (((train, validation),), final), *others = Protocol(kind).split(dataset([70, 50], test_rows=np.arange(100, 120)), 0)
    assert not others and abs(len(validation) - 30) <= 1
    assert_partition([train, validation], np.arange(100))
    assert_array_equal(final.train, np.arange(100))
    assert_array_equal(final.held_out, np.arange(100, 120))


@pytest.mark.parametrize("protocol", [Protocol(splits=3), Protocol("nested", folds=3, inner_folds=3)], ids=repr)
def test_a_group_stays_on_one_side(protocol):
    groups = np.arange(90) // 3
    for split in protocol.split(dataset([50, 40], groups=groups), 0):
        for fold in split.validation:
            assert_partition([np.unique(groups[rows]) for rows in (*fold, split.final.held_out)], np.arange(30))


@pytest.mark.parametrize(("kind", "message"), [("holdout", "too few rows"), ("nested", "Use fewer folds")])
def test_too_few_rows_are_refused(kind, message):
    with pytest.raises(InputError, match=message):
        Protocol(kind).split(dataset([2, 2]), 0)
