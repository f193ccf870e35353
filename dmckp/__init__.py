"""Distributed, out-of-core multiple kernel learning.

What is exported here is the public interface. It is imported on first use, so that commands start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from dmckp.errors import ConvergenceWarning, DmckpError, InputError
from dmckp.version import __version__

if TYPE_CHECKING:
    from dmckp.cube.opening import open_cube
    from dmckp.kernels import RBF, Conjunctive, Polynomial, theory
    from dmckp.learners import RMKL, Average, EasyMKL, Fixed
    from dmckp.models import MKLClassifier, MKLClassifierCV, Precomputed, load_model
    from dmckp.report.weights import plot_weights

__all__ = [
    "RBF",
    "RMKL",
    "Average",
    "Conjunctive",
    "ConvergenceWarning",
    "DmckpError",
    "EasyMKL",
    "Fixed",
    "InputError",
    "MKLClassifier",
    "MKLClassifierCV",
    "Polynomial",
    "Precomputed",
    "__version__",
    "load_model",
    "open_cube",
    "plot_weights",
    "theory",
]

_HOMES = ("kernels", "learners", "cube.opening", "models", "report.weights")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        module = importlib.import_module(f"dmckp.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module 'dmckp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
