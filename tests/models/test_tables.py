import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import comb
from sklearn.compose import make_column_selector
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from dmckp import RBF, RMKL, Average, Conjunctive, EasyMKL, InputError, MKLClassifier, Polynomial
from dmckp.data.readers import ReadOptions, read_table


def categorical(rows=150, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.choice(list("abc"), (rows, 4)), columns=list("wxyz"))
    return table, np.where((table["w"] == table["x"]) | (table["y"] == "a"), "yes", "no")


def mixed(rows=200):
    table, _ = categorical(rows)
    table["size"] = np.random.default_rng(1).normal(size=rows)
    return table, (table["size"] > 0) ^ (table["w"] == "a")


def test_decisions_equal_libsvms_on_kernels_counted_by_hand():
    (table, y), (new, _) = categorical(), categorical(30, seed=1)
    new.iloc[0, 0] = "never seen"
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = MKLClassifier(C=3, class_weight={"no": 2}).fit(table, y, sample_weight=weights)

    def kernel(rows):
        shared = (rows.to_numpy()[:, None] == table.to_numpy()[None]).sum(axis=2)
        return sum(model.weights_[0, d - 1] * comb(shared, d) / comb(4, d) for d in range(1, 5))

    svc = SVC(kernel="precomputed", C=3, class_weight={"no": 2}, tol=1e-8)
    svc.fit(kernel(table) + model.weights_[0, -1] * np.eye(len(y)), y, sample_weight=weights)
    np.testing.assert_allclose(model.decision_function(new), svc.decision_function(kernel(new)), atol=3e-3)
    assert model.kernel_names_ == ["degree 1", "degree 2", "degree 3", "degree 4", "identity"]


def test_one_vs_one_predicts_as_libsvm_does():
    X, y = load_wine(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = MKLClassifier(RBF([0.1], scaling=None), Average()).fit(X[::2], y[::2])
    svc = SVC(gamma=0.1, break_ties=True).fit(X[::2], y[::2])
    np.testing.assert_allclose(model.decision_function(X), svc.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("learner", [Average(), EasyMKL(0), RMKL()])
def test_a_mixed_table_with_gaps_is_learned_and_left_untouched(learner):
    table, y = mixed(400)
    table.loc[::17, "size"], table.loc[::13, "x"] = np.nan, None
    before = table.copy()
    model = MKLClassifier(learner=learner, C=10).fit(table[:300], y[:300])
    assert model.score(table[300:], y[300:]) > 0.8
    assert "1 of 5 columns are numeric" in model.kernels_reason_
    pd.testing.assert_frame_equal(table, before)


def test_a_missing_number_is_the_training_median_and_unseen_categories_are_alike():
    table, y = mixed()
    model = MKLClassifier().fit(table, y)
    gaps, filled = table.assign(size=np.nan, w="new"), table.assign(size=table["size"].median(), w="other")
    np.testing.assert_allclose(model.decision_function(gaps), model.decision_function(filled))


@pytest.mark.parametrize(
    "labels",
    [["b", "a"], [True, False], [-1, 7], [0.5, 1.5], [1, "one"], list(np.array(["2020-01-01", "2021-01-01"], "M8[D]"))],
)
def test_labels_come_back_as_given(labels):
    X = np.repeat([[0.0], [1.0]], 5, axis=0)
    y = [labels[0]] * 5 + [labels[1]] * 5
    assert list(MKLClassifier(C=100).fit(X, y).predict(X)) == y


def test_columns_are_matched_by_name():
    table, y = mixed()
    model = MKLClassifier().fit(table, y)
    shuffled = table[table.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(model.decision_function(shuffled), model.decision_function(table))
    respelt = table.rename(columns={"size": " Size"})
    np.testing.assert_array_equal(model.decision_function(respelt), model.decision_function(table))
    with pytest.raises(InputError, match=r"no column 'size'.*Did you mean 'sizes'"):
        model.predict(table.rename(columns={"size": "sizes"}))
    with pytest.raises(InputError, match="no column 'size'"):
        model.predict(respelt.assign(SIZE=0))


@pytest.mark.parametrize("ids", [np.arange(150), [f"p{k}" for k in range(150)], 7 * np.arange(150) + 1000])
def test_row_ids_are_noticed_and_left_out(ids):
    table, y = categorical()
    with pytest.warns(UserWarning, match="'patient_id' looks like a row id"):
        model = MKLClassifier().fit(table.assign(patient_id=ids), y)
    np.testing.assert_array_equal(
        model.decision_function(table), MKLClassifier().fit(table, y).decision_function(table)
    )


@pytest.mark.parametrize(
    ("columns", "family"), [(30, Polynomial()), (3000, Polynomial(scaling=None)), (3000, Conjunctive(3))]
)
def test_sparse_and_dense_matrices_give_the_same_model(columns, family):
    X = (np.random.default_rng(0).random((60, columns)) < 10 / columns).astype(float)
    y = X[:, : columns // 2].sum(axis=1) > 5
    dense, thin = (MKLClassifier(family).fit(form(X), y) for form in (np.array, sparse.csr_matrix))
    np.testing.assert_allclose(thin.decision_function(sparse.coo_array(X)), dense.decision_function(X), atol=2e-3)


def test_each_view_has_one_named_weight_and_the_useful_one_has_more():
    table, y = categorical(300)
    table[["n1", "n2"]] = np.random.default_rng(5).normal(size=(300, 2))
    model = MKLClassifier({"rule": ["w", "x", "y"], "noise": (Polynomial(3), ["n1", "n2"])}, EasyMKL(0.9)).fit(table, y)
    weights = model.weight_table_.loc[("yes", "no")]
    assert list(weights.index) == ["rule", "noise"]
    assert weights["rule"] > 0.8
    assert model.score(table.drop(columns="z"), y) > 0.9


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_calibrated_and_agree_with_predictions(classes):
    X, y = make_classification(2400, 6, n_informative=4, n_classes=classes, flip_y=0.15, random_state=0)
    model = MKLClassifier(probability=True).fit(X[:600], y[:600])
    p, predicted = model.predict_proba(X[600:]), model.predict(X[600:])
    np.testing.assert_array_equal(p.argmax(axis=1), predicted)
    assert abs(p.max(axis=1).mean() - (predicted == y[600:]).mean()) < 0.05
    assert log_loss(y[600:], p) < 0.75 * np.log(classes)


def test_a_model_holds_no_gram_matrix_and_predicts_in_bounded_memory():
    (table, y), (new, _) = mixed(3000), mixed(60_000)
    model = MKLClassifier(memory_limit="512MiB").fit(table, y)
    assert len(pickle.dumps(model)) < 300 * len(model.support_) + 10_000
    tracemalloc.start()
    model.predict(new)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(new) * len(model.support_) / 10


X, Y = load_iris(return_X_y=True, as_frame=True)


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (X, ["a"] * 150, "only one class, 'a'"),
        (X, X.iloc[:, 0], "continuous"),
        (X, np.arange(150) * 3, "continuous"),
        (X, Y.where(Y.index != 6), "1 missing .* row 7"),
        (X, [*Y[:149].astype(str), None], "1 missing .* row 150"),
        (X, Y[:100], "150 rows but 100 labels"),
        (X.mask(X == 4.9, np.inf), Y, r"'sepal length \(cm\)' is infinite \(inf\) in row 2"),
        (X.assign(wave=1j), Y, "'wave' has the type complex"),
        (X.set_axis(list("abca"), axis=1), Y, "Two columns are called 'a'"),
        (sparse.csr_array((2, 6_000_000)), [0, 1], "limits are"),
        (np.char.add("c", np.arange(202_000).reshape(-1, 1).astype(str)), np.arange(202_000) % 2, "202,000 categories"),
    ],
)
def test_bad_data_is_named(features, labels, message):
    with pytest.raises(InputError, match=message):
        MKLClassifier().fit(features, labels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": -1}, "C must be"),
        ({"learner": EasyMKL(2)}, "lam must be a number from 0 to 1"),
        ({"learner": "easymkl"}, "must be a learner"),
        ({"kernels": "polynomal"}, "Did you mean 'polynomial'"),
        ({"kernels": [np.eye(2)]}, "Precomputed matrices go to fit"),
        ({"kernels": {"a": ["petal width"]}}, r"view 'a'.*Did you mean 'petal width \(cm\)'"),
        ({"multiclass": "ova"}, "Choose from: ovo, ovr"),
        ({"class_weight": {7: 2}}, "no class 7"),
        ({"memory_limit": "lots"}, "is no size"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        MKLClassifier(**settings).fit(X, Y)


MASK = [False, False, True, True]


@pytest.mark.parametrize(
    ("selector", "positions"),
    [
        (MASK, [2, 3]),
        (np.array(MASK), [2, 3]),
        (pd.Series(MASK), [2, 3]),
        (pd.Series(MASK, X.columns)[::-1], [2, 3]),
        (make_column_selector("petal"), [2, 3]),
        (lambda table: MASK, [2, 3]),
        (slice("sepal width (cm)", "petal length (cm)"), [1, 2]),
        (slice("petal length (cm)", None), [2, 3]),
        (slice(-2, None), [2, 3]),
        ([-2, -1], [2, 3]),
        (np.int64(-1), [3]),
        ("petal width (cm)", [3]),
        (X.columns[2:], [2, 3]),
        (range(2, 4), [2, 3]),
    ],
)
def test_a_view_takes_every_column_selector(selector, positions):
    model, plain = (MKLClassifier({"view": columns}).fit(X, Y) for columns in (selector, positions))
    np.testing.assert_array_equal(model.decision_function(X), plain.decision_function(X))


@pytest.mark.parametrize(
    ("selector", "message"),
    [(MASK[1:], "3 values, but the table has 4"), ([False] * 4, "no column"), ([-5], "no column -5"), (1.5, "1.5")],
)
def test_a_bad_selector_is_named(selector, message):
    with pytest.raises(InputError, match=f"view 'a'.*{message}"):
        MKLClassifier({"a": selector}).fit(X, Y)


def test_labels_that_look_alike_are_reported():
    with pytest.warns(UserWarning, match="'Yes' and 'yes '"):
        MKLClassifier().fit(X, np.array(["Yes", "yes ", "no"])[Y])


def test_a_model_keeps_the_missing_codes_of_a_table_that_was_read(tmp_path):
    (path := tmp_path / "train.csv").write_text("size,kind\n" + "".join(f"{k}.5,{'ab'[k > 9]}\n" for k in range(20)))
    table = read_table(path, ReadOptions(missing=["-999"]))
    model = MKLClassifier().fit(table[["size"]], table["kind"])
    coded, empty = model.decision_function(pd.DataFrame({"size": [-999, np.nan]}))
    assert coded == pytest.approx(empty)
