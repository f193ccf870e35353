import json
import zipfile

import numpy as np
import pytest
from sklearn.datasets import load_iris

from dmckp import RBF, Conjunctive, InputError, MKLClassifier, MKLClassifierCV, Precomputed, load_model

X, CODES = load_iris(return_X_y=True, as_frame=True)
X["kind"] = np.array(["NA", "b", None])[np.arange(150) % 3]
Y = np.array(["ä", "b", "c"])[CODES]


@pytest.fixture
def saved(tmp_path):
    MKLClassifier().fit(X, Y).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "model",
    [
        MKLClassifier(probability=True),
        MKLClassifier(Conjunctive(), multiclass="ovr"),
        MKLClassifier({"sepal": (RBF(), [0, 1]), "rest": slice(2, None)}),
        MKLClassifierCV(Cs=[1, 10], lams=[0.5]),
    ],
)
@pytest.mark.parametrize("labels", [Y, CODES, CODES > 0])
def test_a_loaded_model_predicts_the_very_same(model, labels, tmp_path):
    model.fit(X, labels).save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    for method in ["predict", "decision_function", *["predict_proba"] * model.probability]:
        np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X), strict=True)
    assert loaded.weight_table_.equals(model.weight_table_)


def test_a_model_of_precomputed_kernels_is_stored_too(tmp_path):
    values = X.iloc[:, :4].to_numpy()
    kernels = np.array([values @ values.T, np.eye(150)])
    model = MKLClassifier(Precomputed(normalise=True, identity=True)).fit(kernels, Y)
    model.save(tmp_path / "model")
    given = kernels, kernels.diagonal(axis1=1, axis2=2)
    np.testing.assert_array_equal(
        load_model(tmp_path / "model").decision_function(*given), model.decision_function(*given)
    )


def test_damage_anywhere_is_refused_or_harmless(saved):
    whole, expected = saved.read_bytes(), load_model(saved).decision_function(X)
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 41)]
    refused = 0
    for content in [b"", b"a,b\n", whole[:100], whole[:-5], *flipped]:
        saved.write_bytes(content)
        try:
            np.testing.assert_array_equal(load_model(saved).decision_function(X), expected)
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > len(flipped) / 2


def test_a_model_from_a_newer_version_is_refused(saved):
    with zipfile.ZipFile(saved) as archive:
        document = json.loads(archive.read("model.json"))
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("model.json", json.dumps(document | {"format_version": 99}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        load_model(saved)


def test_a_failed_write_leaves_the_old_model(saved, monkeypatch):
    def no_space(*_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.replace", no_space)
    with pytest.raises(OSError, match="No space"):
        MKLClassifier(C=5).fit(X, Y).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_plain_classifier_stores_the_fields_of_its_format_version(tmp_path):
    MKLClassifier().fit(*load_iris(return_X_y=True)).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        document = json.loads(archive.read("model.json"))
    assert (document["temperatures"], document["offsets"]) == (None, None)
    assert set(document["trained"]) == {"tasks", "kernel_names", "converged", "flags"}
