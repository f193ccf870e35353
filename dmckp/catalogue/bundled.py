"""Datasets that scikit-learn ships with."""

import numpy as np

LOADERS = {"iris": "load_iris", "wine": "load_wine", "digits": "load_digits", "cancer": "load_breast_cancer"}


def read_bundled(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The feature values and class names of scikit-learn's copy."""
    from sklearn import datasets  # slow to import

    bunch = getattr(datasets, LOADERS[name])()
    return bunch.data, bunch.target_names[bunch.target].astype(str)
