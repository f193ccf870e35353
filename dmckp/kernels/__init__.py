"""Kernel families: pure functions of a tile of dot products."""

from dmckp.kernels import theory
from dmckp.kernels.conjunctive import Conjunctive
from dmckp.kernels.dealt import Dealt
from dmckp.kernels.family import Family
from dmckp.kernels.features import Features
from dmckp.kernels.polynomial import Polynomial
from dmckp.kernels.rbf import RBF

__all__ = ["RBF", "Conjunctive", "Dealt", "Family", "Features", "Polynomial", "theory"]
