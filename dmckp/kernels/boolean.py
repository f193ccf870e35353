"""Normalised monotone disjunctive, DNF and CNF kernels (Polato, Lauriola and Aiolli, 2018)."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from dmckp.kernels.arrays import inverse_root
from dmckp.kernels.conjunctive import Conjunctive
from dmckp.kernels.family import BinaryFamily
from dmckp.kernels.features import Features
from dmckp.settings.validation import number

MOST_ARITY = 10


@dataclass
class Disjunctive(BinaryFamily):
    """Kernels that count the OR-rules of d conditions that two rows both satisfy, for d = 1, 2, ...

    With p bits, that is C(p, d) − C(p − a, d) − C(p − b, d) + C(p − a − b + s, d), before it is normalised.

    Parameters
    ----------
    max_degree
        As for `Conjunctive`.
    identity
        As for `Conjunctive`.
    encoding
        As for `Conjunctive`.
    bins
        As for `Conjunctive`.
    width
        p; by default that of the encoded rows.
    """

    kind = "disjunctive"
    max_degree: int = 5
    identity: bool = True
    encoding: str = "auto"
    bins: int = 8
    width: Annotated[int, number(1, whole=True)] | None = None

    def resolved(self, features: Features) -> Self:
        return self.replace(width=max(self.width or 0, features.matrix.shape[1]))

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _normalised(r + 1, self.width or 0, s, a, b)


@dataclass
class DNF(Disjunctive):
    """Kernels that count the ORs of d = 1, 2, ... AND-rules, each of `arity` conditions.

    They are the disjunctive kernels with each of p, a, b and s replaced by C(·, arity).
    """

    kind = "dnf"
    arity: Annotated[int, number(1, MOST_ARITY, whole=True)] = 2

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        clauses = [math.prod(np.maximum(each - t, 0.0) / (t + 1) for t in range(self.arity)) for each in (s, a, b)]
        return _normalised(r + 1, math.comb(self.width or 0, self.arity), *map(np.asarray, clauses))


@dataclass
class CNF(Disjunctive):
    """Kernels that count the ANDs of c = 1, 2, ... OR-rules, each of `arity` conditions: C(disjunctive kernel, c)."""

    kind = "cnf"
    arity: Annotated[int, number(1, MOST_ARITY, whole=True)] = 2

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        width = self.width or 0
        shares = (_shared(self.arity, width, *each) for each in ((s, a, b), (a, a, a), (b, b, b)))
        return Conjunctive().plane(r, *(np.rint(float(math.comb(width, self.arity)) * share) for share in shares))


def _normalised(degree: int, width: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _shared(degree, width, s, a, b) * inverse_root(_met(degree, width, a) * _met(degree, width, b))


def _shared(degree: int, width: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The share of all OR-rules that both rows satisfy."""
    return _met(degree, width, a) + _met(degree, width, b) - _met(degree, width, a + b - s)


def _met(degree: int, width: int, ones: np.ndarray) -> np.ndarray:
    """1 − C(p − ones, d) / C(p, d), by logarithms: the binomials overflow, and their difference cancels."""
    if degree > width:
        return np.zeros(np.shape(ones))
    with np.errstate(divide="ignore"):
        return -np.expm1(sum(np.log1p(-np.minimum(ones / float(width - t), 1)) for t in range(degree)))
