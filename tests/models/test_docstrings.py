import doctest
import sys

import pytest

import dmckp

NAMES = ["AutoMKLClassifier", "AutoMKLRegressor", "MKLClassifier", "MKLClassifierCV", "MKLRegressor", "MultiKernelPCA"]


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name):
    (example,) = doctest.DocTestFinder(recurse=False).find(estimator := getattr(dmckp, name))
    example.globs = vars(sys.modules[estimator.__module__]).copy()
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed
