from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from pydantic import Field

from dmckp.errors import InputError
from dmckp.io import ReadOptions
from dmckp.kernels import CNF, RBF, Conjunctive, GappedKmers, Polynomial
from dmckp.learners import ByAccuracy, EasyMKL, Fixed, Learner, SimpleMKL
from dmckp.settings.base import check_choice, check_number, to_json
from dmckp.views.view_spec import ViewSpec


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (EasyMKL(True), "lam must be a number from 0 to 1, not True"),
        (EasyMKL(np.True_), "lam must be a number from 0 to 1"),
        (EasyMKL(np.array([0.5])), "lam must be a number from 0 to 1"),
        (SimpleMKL(np.nan), "gap must be a number from 1e-08 to 1, not nan"),
        (ByAccuracy(folds=3.0), "folds must be a whole number of at least 2, not 3.0"),
        (Fixed("12"), "weights must be a list of numbers"),
        (Fixed([1, -1]), "Each of the weights must be a number"),
        (RBF(0.5), "gammas must be a list of numbers"),
        (RBF([]), "gammas must be a list of numbers"),
        (RBF(scaling="standart"), "Did you mean 'standard'"),
        (Polynomial(None), "max_degree must be a whole number from 1 to 1000, not None"),
        (Polynomial(identity="no"), "identity must be true or false, not 'no'"),
        (Conjunctive(0), "max_degree must be a whole number"),
        (CNF(encoding="bit"), "Did you mean 'bits'"),
        (GappedKmers(4, 5), "max_degree must be a whole number from 1 to 4"),
        (ViewSpec(transformer="logg"), "Did you mean 'log'"),
    ],
    ids=repr,
)
def test_a_bad_setting_is_named_with_what_it_takes(settings, message):
    with pytest.raises(InputError, match=message):
        settings.replace()


def test_checking_converts_nothing_but_numpy_scalars():
    assert to_json(EasyMKL(0).replace()) == '{"kind": "easymkl", "lam": 0}'
    assert Polynomial(np.int8(3), identity=np.True_).replace() == Polynomial(3, identity=True)
    for weights in (np.arange(3), range(3), (np.float32(1), np.int64(2)), pd.Series([1.0])):
        assert Fixed(weights).replace().weights is weights


def test_a_users_class_inherits_constraints_and_may_add_its_own(monkeypatch):
    monkeypatch.setattr(Learner, "kinds", dict(Learner.kinds))

    @dataclass
    class Mine(EasyMKL):
        lam: float = 0.5
        steps: Annotated[int, Field(gt=0)] = 1
        loose: int = None
        later: "Undefined" = 1  # noqa: F821

    assert Mine().replace(loose="anything").loose == "anything"
    with pytest.raises(InputError, match="lam must be a number from 0 to 1"):
        Mine(2).replace()
    with pytest.raises(InputError, match=r"steps cannot be 0.*greater than 0"):
        Mine(steps=0).replace()


def test_lone_arguments_get_the_same_words():
    check_number("top", np.int64(3), 1, whole=True)
    with pytest.raises(InputError, match=r"^c must be a number of at least 0, not nan\.$"):
        check_number("c", np.nan, 0)
    with pytest.raises(InputError, match=r"^There is no solver 'cvx'\. Did you mean 'cvxopt'"):
        check_choice("solver", "cvx", ["compiled", "cvxopt"])


@pytest.mark.parametrize("names", ["day", ["day"], {"day"}, pd.Index(["day"])], ids=repr)
def test_reading_options_take_names_in_any_container(names):
    assert list(ReadOptions(numeric=names).numeric) == ["day"]


def test_reading_options_are_checked_in_python_as_in_toml():
    with pytest.raises(InputError, match="skip_rows must be a whole number of at least 0"):
        ReadOptions(skip_rows=-1)
