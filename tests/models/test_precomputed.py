import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.preprocessing import KernelCenterer, normalize, scale
from sklearn.svm import SVC

from dmckp import InputError, MKLClassifier, MKLClassifierCV, Polynomial, Precomputed, open_cube
from dmckp.cli import main

X, Y = load_wine(return_X_y=True)
X = scale(X)
RAW = np.array([(X @ X.T) ** d for d in (1, 2, 3)])
K = np.array([(normalize(X) @ normalize(X).T) ** d for d in (1, 2, 3)])
TRAIN, TEST = np.arange(0, 178, 2), np.arange(1, 100, 2)


def part(kernels, rows):
    return kernels[:, rows][:, :, TRAIN]


@pytest.fixture(scope="module")
def expected():
    return MKLClassifier(Polynomial(3, scaling=None)).fit(X[TRAIN], Y[TRAIN]).decision_function(X[TEST])


@pytest.mark.parametrize("form", ["array", "list", "dict", "last", "files"])
def test_every_form_gives_the_model_of_the_features(form, expected, tmp_path):
    def given(kernels):
        paths = [tmp_path / f"{len(kernels[0])}-{r}.npy" for r in range(3)]
        for path, kernel in zip(paths, kernels, strict=True):
            np.save(path, kernel)
        forms = {"array": kernels, "list": list(kernels), "last": np.moveaxis(kernels, 0, -1), "files": paths}
        return (forms | {"dict": dict(zip("abc", kernels, strict=True))})[form]

    model = MKLClassifier("precomputed").fit(given(part(K, TRAIN)), Y[TRAIN])
    np.testing.assert_allclose(model.decision_function(given(part(K, TEST))), expected, atol=2e-3)


def test_kernels_are_normalised_at_test_time(expected):
    model = MKLClassifier(Precomputed(normalise=True)).fit(part(RAW, TRAIN), Y[TRAIN])
    np.testing.assert_allclose(model.decision_function(part(RAW, TEST), RAW[:, TEST, TEST]), expected, atol=2e-3)
    with pytest.raises(InputError, match=r"diagonals= of the shape \(3, 50\)"):
        model.predict(part(RAW, TEST))


def test_an_imported_cube_is_fitted_whole_or_sliced(expected, tmp_path):
    np.save(tmp_path / "wine.npy", RAW)
    arguments = [
        "cube",
        "import",
        str(tmp_path / "wine.npy"),
        "--normalise",
        "--names",
        "a,b,c",
        "--cache",
        str(tmp_path),
    ]
    path = CliRunner().invoke(main, arguments).stdout.strip()
    cube = open_cube(path)
    np.testing.assert_allclose(cube, K, atol=1e-12)
    for whole in (path, cube):
        model = MKLClassifier("precomputed").fit(whole, Y)
        np.testing.assert_allclose(model.weights_, MKLClassifier("precomputed").fit(K, Y).weights_, atol=1e-4)
        assert model.kernel_names_ == ["a", "b", "c"]
    sliced = MKLClassifier("precomputed").fit(cube[:, TRAIN, TRAIN], Y[TRAIN])
    np.testing.assert_allclose(sliced.decision_function(cube[:, TEST, TRAIN]), expected, atol=2e-3)


def test_both_kinds_of_cross_validation_slice_both_axes():
    folds = StratifiedKFold(4, shuffle=True, random_state=1)
    by_features = cross_val_score(MKLClassifier(Polynomial(3, scaling=None)), X, Y, cv=folds)
    by_splitter = cross_val_score(MKLClassifier("precomputed"), np.moveaxis(K, 0, -1), Y, cv=folds)
    own = MKLClassifierCV("precomputed", Cs=[1], lams=[0.1], cv=folds).fit(K, Y).cv_results_
    np.testing.assert_allclose(by_splitter, by_features)
    np.testing.assert_allclose([own[f"split{k}_test_score"][0] for k in range(4)], by_features)


def changed(entries):
    kernels = K.copy()
    for (i, j), value in entries.items():
        kernels[1, i, j] = value
    return kernels


@pytest.mark.parametrize(
    ("kernels", "message"),
    [
        (changed({(5, 3): 0.9}), "'kernel 2' is not symmetric.*row 4, column 6"),
        (changed({(4, 4): -1}), "'kernel 2' has a negative diagonal entry .* row 5"),
        (changed({(4, 7): np.nan}), "'kernel 2' is nan in row 5, column 8"),
        (changed({(0, 170): -0.99, (170, 0): -0.99}), "'kernel 2' is indefinite.*eigenvalue"),
        ([K[0], 1 - K[0]], "'kernel 2' (is indefinite|has a negative diagonal)"),
        ([K[0], K[1, :100, :100]], r"'kernel 2' has the shape \(100, 100\).*\(178, 178\)"),
        (X, r"shape \(178, 13\)"),
        ([], "empty"),
        ("absent.npy", "no file absent.npy"),
    ],
)
def test_a_bad_kernel_is_named(kernels, message):
    with pytest.raises(InputError, match=message):
        MKLClassifier("precomputed").fit(kernels, Y)


def test_single_precision_kernels_of_low_rank_are_accepted():
    assert MKLClassifier("precomputed").fit(K.astype(np.float32), Y).score(K, Y) > 0.97


@pytest.mark.parametrize("wrong", [K[:, TEST][:, :, TEST], part(K, TEST).transpose(0, 2, 1), part(K, TEST)[:2]])
def test_a_test_kernel_of_the_wrong_shape_is_told_the_right_one(wrong):
    model = MKLClassifier("precomputed").fit(part(K, TRAIN), Y[TRAIN])
    with pytest.raises(InputError, match=r"\(3, 50, 89\)"):
        model.predict(wrong)


def centred_in_single_precision(load):
    features, labels = load(return_X_y=True)
    features = features.astype(np.float32)
    kernel = KernelCenterer().fit_transform(features @ features.T)
    assert kernel.dtype == np.float32
    return kernel, labels


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_kernels_that_were_centred_in_single_precision_score_as_with_libsvm(load):
    kernel, labels = centred_in_single_precision(load)
    rival = SVC(kernel="precomputed").fit(kernel, labels).score(kernel, labels)
    assert MKLClassifier("precomputed").fit(kernel, labels).score(kernel, labels) >= rival - 0.01


def test_a_nearly_valid_kernel_is_repaired_on_request_and_distances_are_not():
    noisy = K + np.random.default_rng(0).normal(0, 0.003, K.shape)
    with pytest.raises(InputError, match="repair=True"):
        MKLClassifier("precomputed").fit(noisy, Y)
    with pytest.warns(UserWarning, match="was repaired"):
        model = MKLClassifier(Precomputed(repair=True)).fit(noisy, Y)
    np.testing.assert_allclose(model.weights_, MKLClassifier("precomputed").fit(K, Y).weights_, atol=0.05)
    with pytest.raises(InputError, match=r"too far from any kernel.*distances"):
        MKLClassifier(Precomputed(repair=True)).fit(1 - K[0], Y)


def cross_validated(kernels, normalise):
    model = MKLClassifier(Precomputed(normalise=normalise))
    return cross_val_predict(model, np.moveaxis(kernels, 0, -1), Y, method="decision_function")


@pytest.mark.filterwarnings("error")
def test_splitters_need_no_diagonals_where_those_follow_from_the_kernels():
    gaussian = rbf_kernel(X)
    found = cross_validated(np.array([RAW[0], RAW[1], 3 * gaussian]), normalise=True)
    np.testing.assert_allclose(found, cross_validated(np.array([K[0], K[1], gaussian]), normalise=False), atol=2e-3)


def test_other_diagonals_are_estimated_with_a_warning():
    with pytest.warns(UserWarning, match="only estimated for 'kernel 3'"):
        found = cross_validated(RAW, normalise=True)
    assert np.mean(found.argmax(axis=1) == cross_validated(K, normalise=False).argmax(axis=1)) > 0.98
