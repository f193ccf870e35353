import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import scale

from dmckp import RBF, AutoMKLClassifier, MKLClassifierCV, MKLRegressor, MultiKernelPCA, load_model
from dmckp.errors import InputError
from dmckp.experiments.design import Design
from dmckp.experiments.study import Study
from dmckp.runtime.options import RuntimeOptions
from dmckp.tasks import Classification
from dmckp.views.dataset import Dataset
from dmckp.views.encoding import Encoder
from dmckp.views.transforms import Logarithm, looks_like_counts
from dmckp.views.view import View

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(500, 6))
CLASSES, NUMBERS = (X[:, 0] > 0).astype(int), 3 * X[:, 0] + X[:, 1] + RANDOM.normal(0, 0.3, 500)
COUNTS = pd.DataFrame(RANDOM.lognormal(2, 1.5, (100, 12)).round())
WILD = [[-9999], [999], [1e9], [-9999] * 4, [-9999, 999, 1e9, -999]]


def spoilt(table, cells):
    table = np.array(table, float)
    table[: len(cells), 0] = cells
    return table


def encoded(train, new=None):
    return Encoder.fit(pd.DataFrame(train), RBF()).encode(pd.DataFrame(train if new is None else new)).matrix


@pytest.mark.parametrize("cells", WILD)
@pytest.mark.parametrize(
    "column", [X[:20, 0], X[:, 0], np.exp(X[:40, 0] / 2), X[:, 0] > 1.8, np.arange(100) % 5, 20 + np.arange(100) % 60]
)
def test_wild_cells_are_scaled_as_gaps_and_flagged(column, cells):
    found, gaps = (encoded(spoilt(column[:, None], each)) for each in (cells, [np.nan] * len(cells)))
    assert_array_equal(found, np.column_stack([gaps, np.arange(len(column)) < len(cells)]))


def test_long_tails_rare_flags_and_far_clusters_are_plainly_standardised():
    rare, far = np.arange(500) == 7, X[:, 3] + 1000 * (np.arange(500) < 25)
    amounts, doses = np.exp(3 + X[:, 1]) * (X[:, 2] > 1.5), 10.0 ** (np.arange(500) % 5)
    table = np.column_stack([np.exp(2 * X), rare, 5000 * rare, amounts, far, doses, np.ones(500)])
    assert_allclose(encoded(table), scale(table), atol=1e-12)


def test_a_new_row_may_lie_far_out_but_a_wild_cell_in_it_is_a_gap():
    x = np.linspace(0, 10, 101)[:, None]
    new = np.array([[20], [100], [-50], [-9999], [999], [1e9]])
    assert_allclose(encoded(x, new)[:, 0] * x.std() + 5, [20, 100, -50, 5, 5, 5])


@pytest.mark.parametrize("cells", WILD)
def test_a_wide_sparse_matrix_loses_only_its_wild_cells(cells):
    table = np.hstack([X[:100].clip(0), np.random.default_rng(1).poisson(0.02, (100, 50))])
    wild, clean = (sparse.csr_array(spoilt(table, each)) for each in (cells, [0] * len(cells)))
    expected = clean.toarray() / np.maximum(clean.toarray().max(axis=0), 1e-300)
    for train in (wild, clean):
        assert_allclose(Encoder.fit(train, RBF()).encode(wild).dense, expected)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (MKLClassifierCV(Cs=[1, 100], lams=[0.5]), CLASSES),
        (MKLRegressor(), NUMBERS),
        (AutoMKLClassifier(views={"a": [0, 1, 2], "b": [3, 4, 5]}), CLASSES),
    ],
)
def test_a_model_is_as_good_with_a_wild_cell_and_is_stored_whole(model, y, tmp_path):
    clean = model.fit(X[:50], y[:50]).score(X[50:], y[50:])
    table = spoilt(X[:50], [-9999])
    assert model.fit(table, y[:50]).score(X[50:], y[50:]) > clean - 0.03
    assert model.importances().index[0] == 0
    model.save(tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").predict(table), model.predict(table))


def test_components_and_default_widths_withstand_a_wild_cell():
    table = X[:100] + 2 * X[:100, :1] * [1, 1, 0, 0, 0, 0]
    tables = table, spoilt(table, [-9999])
    first = [MultiKernelPCA(1).fit_transform(each)[1:, 0] for each in tables]
    assert abs(np.corrcoef(first)[0, 1]) > 0.99
    for family in (RBF(), RBF(scaling=None)):
        assert_allclose(*(View(family).fit(pd.DataFrame(each)).family.gammas for each in tables), rtol=0.05)


@pytest.mark.parametrize("scaling", ["unit", "symmetric", None])
def test_the_papers_scalings_keep_every_value(scaling):
    table = pd.DataFrame(spoilt(X, [-9999]))
    found = Encoder.fit(table, RBF(scaling=scaling)).encode(table).matrix
    assert_allclose(np.corrcoef(found[:, 0], table[0])[0, 1], 1)


@pytest.mark.parametrize("kind", ["log", "clr"])
@pytest.mark.parametrize("code", [-9999, -1])
def test_a_code_among_counts_is_a_gap(kind, code):
    coded, gaps = (COUNTS.mask(np.eye(100, 12, dtype=bool), each) for each in (code, np.nan))
    assert looks_like_counts(coded)
    for train in (coded, COUNTS):
        assert_allclose(Logarithm(kind).fit(train).transform(coded), Logarithm(kind).fit(gaps).transform(gaps))


def test_centred_counts_get_no_logarithm_and_nor_do_measurements_with_wild_cells():
    assert not looks_like_counts(COUNTS - 10)
    with pytest.raises(InputError, match="is for counts and shares"):
        Logarithm("log").fit(COUNTS - 10)
    assert not looks_like_counts(pd.DataFrame(np.tile(X + 10, 2)).mask(np.eye(500, 12, dtype=bool), 1e9))


@pytest.mark.parametrize(
    ("cells", "scaling", "changes"),
    [([], "standard", False), ([-9999], "standard", True), ([-9999], "unit", False)],
)
def test_only_cells_that_meet_wild_values_have_them_in_their_keys(cells, scaling, changes, monkeypatch):
    data = Dataset("t", pd.DataFrame(spoilt(X[:50], cells)), CLASSES[:50], Classification(np.arange(2)))
    study = Study(datasets=["t"], methods=["average", "linear-model"], kernels={"scaling": scaling})

    def keys():
        cells = Design(study, data, study.specs(data), RuntimeOptions(), 0, "compiled")
        return np.array([cell.key for cell in cells if not cell.index])

    with_them = keys()
    monkeypatch.setattr("dmckp.experiments.design.may_be_wild", lambda table: False)
    assert (with_them != keys()).tolist() == [changes, bool(cells)]
