"""Each part that CONTRIBUTING.md shows works as it stands, once it is registered."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dmckp import AutoMKLRegressor, Family, InputError, Learner, MKLClassifier, load_model
from dmckp.data.kinds import KINDS
from dmckp.gp.likelihoods import LIKELIHOODS
from dmckp.gp.terms import TERMS

PAGE = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text("utf-8")


@pytest.fixture
def shown(monkeypatch):
    for register in (Learner, Family):  # an example's classes must not reach other tests
        monkeypatch.setattr(register, "kinds", dict(register.kinds))

    def defined(name):
        (block,) = [block for block in re.findall(r"```python\n(.*?)```", PAGE, re.S) if f"class {name}(" in block]
        exec(block, names := {"__name__": __name__})
        return names[name]

    return defined


def reloaded(model, folder):
    model.save(folder / "model")
    return load_model(folder / "model")


def test_the_learner_and_the_family(shown):
    X = np.random.default_rng(0).integers(2, size=(40, 6))
    learner, _ = shown("ByVariance"), shown("Dice")
    model = MKLClassifier("dice", Learner.named("by-variance")).fit(X, X[:, 0])
    ones = X.sum(axis=1)
    kernels = [(2 * X @ X.T / np.maximum(ones[:, None] + ones, 1)) ** degree for degree in (1, 2, 3)]
    variances = np.array([kernel.diagonal().mean() - kernel.mean() for kernel in kernels])
    np.testing.assert_allclose(model.weights_[0], variances / variances.sum())
    with pytest.raises(InputError, match="power"):
        MKLClassifier("dice", learner(power=-1)).fit(X, X[:, 0])


def test_the_likelihood(shown, monkeypatch):
    monkeypatch.setitem(LIKELIHOODS, "regression", [shown("Winsorised")])
    x = np.linspace(0, 100, 101)
    predictions = AutoMKLRegressor().fit(x[:, None], x).predict([[0], [50], [100]])
    np.testing.assert_allclose(predictions, [5, 50, 95], atol=1)


def test_the_term(shown, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 200))
    TERMS.append(shown("BimodalTerm"))
    try:
        model = AutoMKLRegressor(views={"a": slice(100), "b": slice(100, 200)}).fit(X[:30], X[:30, 0])
        np.testing.assert_allclose(reloaded(model, tmp_path).predict(X[30:]), model.predict(X[30:]))
    finally:
        TERMS.pop()
    assert sum("bimodal" in name for name in model.kernel_names_) == 4


def test_the_kind_of_column(shown, tmp_path):
    inches, usual = np.tile(np.arange(56, 80, 2), 3), dict(KINDS)
    KINDS.clear()
    KINDS.update({"graph": usual["graph"], "empty": usual["empty"], "height": shown("Height")} | usual)
    try:
        X = pd.DataFrame({"height": [f"{each // 12}'{each % 12}\"" for each in inches]})
        model = reloaded(AutoMKLRegressor().fit(X, inches), tmp_path)
        assert model.predict(pd.DataFrame({"height": ["5'11\""]})) == pytest.approx([71], abs=0.5)
        with pytest.raises(InputError, match="is no height"):
            model.predict(pd.DataFrame({"height": ["tall"]}))
    finally:
        KINDS.clear()
        KINDS.update(usual)
