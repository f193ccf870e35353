from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from dmckp import MKLClassifierCV
from dmckp.experiments.cell import Cell
from dmckp.experiments.protocols import Protocol
from dmckp.fitting.copies import as_read_by, cases
from dmckp.fitting.folds import stratified_folds
from dmckp.kernels import RBF
from dmckp.tasks import Classification
from dmckp.views.dataset import Dataset
from dmckp.views.view import View

TWICE = np.tile(np.arange(300), 2)


def dataset(X, y, **more):
    table = X if sparse.issparse(X) else pd.DataFrame(X)
    return Dataset("t", table, np.asarray(y), Classification(np.arange(2)), is_own=True, **more)


def noise(kind="numbers"):
    random = np.random.default_rng(0)
    X = {
        "numbers": random.normal(size=(300, 5)),
        "one number": random.normal(size=(300, 1)),
        "categories": random.choice(list("abcd"), (300, 10)),
        "texts": np.array([["".join(row)] for row in random.choice(list("ACGT"), (300, 30))]),
        "sparse": sparse.csr_array(random.random((300, 3000)) < 0.003, dtype=float),
    }[kind]
    return X, random.integers(2, size=300)


@pytest.mark.parametrize("kind", ["numbers", "one number", "categories", "texts", "sparse"])
@pytest.mark.parametrize("rows", [TWICE, np.repeat(np.arange(300), 3), np.r_[:300, :30]])
def test_copies_are_found(kind, rows):
    X, y = noise(kind)
    assert cases(dataset(X, y)) is None
    np.testing.assert_array_equal(cases(dataset(X[rows], y[rows])), rows)


def test_an_oversampled_class_is_copies_and_so_are_doubled_bits():
    X, y = noise()
    rows = np.r_[:300, np.tile(np.arange(10), 30)]
    np.testing.assert_array_equal(cases(dataset(X[rows], y[rows])), rows)
    bits = np.random.default_rng(1).integers(2, size=(300, 10))
    found = cases(dataset(bits[TWICE], y[TWICE]))
    np.testing.assert_array_equal(found[:300], found[300:])


@pytest.mark.parametrize("kind", ["A/B", "few columns", "many bits", "correlated", "towns", "zeros", "rare counts"])
def test_rows_that_are_equal_by_chance_are_no_copies(kind):
    random = np.random.default_rng(0)
    y, town = random.integers(2, size=2000), random.integers(200, size=2000)
    X = {
        "A/B": random.choice(["A", "B"], (2000, 1)),
        "few columns": random.integers(5, size=(2000, 4)),
        "many bits": random.integers(2, size=(2000, 14)),
        "correlated": (y ^ (random.random(2000) < 0.2))[:, None] ^ (random.random((2000, 14)) < 0.05),
        "towns": random.normal(size=(200, 6))[town],
        "zeros": random.normal(size=(2000, 8)) * ((town > 40) | (y == 1))[:, None] + 0.0,
        "rare counts": random.poisson(0.05, (2000, 30)),
    }[kind]
    data = dataset(X, y)
    assert cases(data) is None
    usual = StratifiedKFold(5, shuffle=True, random_state=3).split(X, y)
    for fold, expected in zip(stratified_folds(data, np.arange(2000), 5, 3), usual, strict=True):
        np.testing.assert_array_equal(np.concatenate(fold), np.concatenate(expected))


@pytest.mark.parametrize("groups", [None, np.arange(600) // 4])
@pytest.mark.parametrize("kind", ["holdout", "nested", "repeated"])
def test_no_split_of_a_users_table_parts_copies_or_groups(kind, groups):
    X, y = noise()
    data, protocol = dataset(X[TWICE], y[TWICE], groups=groups), Protocol(kind, 2, 3, 3)
    for split in protocol.split(data, 0):
        for train, held_out in (*split.validation, split.final):
            assert not set(TWICE[train]) & set(TWICE[held_out])
            assert groups is None or not set(groups[train]) & set(groups[held_out])
            assert len(held_out) > 100 and abs(data.labels[held_out].mean() - y.mean()) < 0.05
    train, test = protocol.split(replace(data, is_own=False), 0)[0].final
    assert set(TWICE[train]) & set(TWICE[test])


def test_an_id_that_is_left_out_does_not_tell_copies_apart():
    X, y = noise()
    data = dataset(np.column_stack([np.arange(600), X[TWICE]]), y[TWICE])
    np.testing.assert_array_equal(cases(data), TWICE)  # as near copies
    np.testing.assert_array_equal(cases(as_read_by([View(RBF(), [1, 2]), View(RBF(), [3, 4])], data)), TWICE)


@pytest.mark.filterwarnings("ignore:The tuned model is no better")
@pytest.mark.parametrize("cv", [None, 3])
def test_doubled_noise_is_validated_as_noise(cv):
    X, y = noise()
    model = MKLClassifierCV(Cs=[100], lams=[0.5], cv=cv, scoring="roc_auc").fit(X[TWICE], y[TWICE])
    assert abs(model.best_score_ - 0.5) < 0.1


def test_a_cell_has_another_key_on_another_split():
    X, y = noise()
    own = dataset(X[TWICE], y[TWICE])
    splits = [Protocol().split(data, 0)[0] for data in (own, own, replace(own, is_own=False))]
    keys = [Cell(own, "average", "binary", 0, split, "auc", None, None, []).key for split in splits]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    "export",
    [
        lambda X: X.astype("f4"),
        lambda X: X.round(3),
        lambda X: np.c_[X[:, :4], np.full(300, np.nan)],
        lambda X: np.c_[X[:, :4], X[:, 4] + 1],
    ],
)
def test_two_exports_of_a_row_are_one_case(export):
    X, y = noise()
    found = cases(dataset(np.vstack([X, export(X)]), y[TWICE]))
    assert (found[:300] == found[300:]).mean() > 0.95 and len(set(found[:300])) == 300


@pytest.mark.parametrize("dtype", [int, "category"])
def test_codes_that_go_together_make_no_near_copies(dtype):
    random = np.random.default_rng(0)
    team = random.integers(1000, size=3000)
    X = pd.DataFrame(np.c_[random.integers(10**5, size=(1000, 8))[team], random.permutation(3000)]).astype(dtype)
    assert cases(dataset(X, random.integers(2, size=3000))) is None
