"""Dot-product kernels as weights over degrees.

A kernel here is a function f of the cosine c between two rows. It is given by its Maclaurin coefficients
a_0, a_1, ..., which the functions below return, or as a function that numpy can apply to complex numbers.

The theorems are those of Lauriola, Polato and Aiolli (2020). The coefficients are those of Table 1 in
Lauriola, Donini and Aiolli (2017), with its misprints corrected.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy  # loads scipy.special on first use
from numpy.typing import ArrayLike

from dmckp.errors import InputError
from dmckp.settings.base import check_number

__all__ = [
    "cauchy",
    "conjunctive_weights",
    "degree_weights",
    "maclaurin",
    "polynomial",
    "power_in_conjunctions",
    "power_in_normalised_conjunctions",
    "rational_quadratic",
    "rbf",
]

Kernel = ArrayLike | Callable[[np.ndarray], np.ndarray]

_POINTS = 1 << 16  # on the unit circle, and so the most coefficients that a function yields
_TAIL = 1e-18  # an infinite series ends where so little of its sum is left


def power_in_conjunctions(s: int, d: int) -> int:
    """Theorem 1: for rows of bits, ⟨x, z⟩^d = Σ_s h(s, d) C(⟨x, z⟩, s), with h(s, d) = s! S(d, s).

    S is the Stirling number of the second kind. The result is exact.
    """
    for name, value in (("s", s), ("d", d)):
        check_number(name, value, 0, whole=True)
    return math.factorial(s) * int(scipy.special.stirling2(d, s, exact=True))


def power_in_normalised_conjunctions(m: int, s: int, d: int) -> int:
    """Theorem 2: where every row has m ones, the normalised kernels take h(m, s, d) = C(m, s) h(s, d)."""
    check_number("m", m, 1, whole=True)
    return power_in_conjunctions(s, d) * math.comb(m, s)


def conjunctive_weights(kernel: Kernel, m: int) -> np.ndarray:
    """Corollary 1: g(m, s) for s = 0..m, with f(⟨x, z⟩ / m) = Σ_s g(m, s) k_s(x, z) where rows have m ones.

    g(m, s) = Σ_d a_d h(m, s, d) / m^d. That last ratio is the chance that d draws from m things show s
    different ones, which a recurrence of positive terms gives. The equal C(m, s) Δ^s f(0) would cancel badly.
    """
    check_number("m", m, 1, whole=True)
    repeats = np.arange(m + 1) / m
    chances, weights = np.eye(1, m + 1)[0], np.zeros(m + 1)
    for coefficient in maclaurin(kernel):
        weights += coefficient * chances
        chances = chances * repeats + np.append(0, (chances * (1 - repeats))[:-1])
    return weights


def degree_weights(kernel: Kernel, max_degree: int | None = None, *, ones: int | None = None) -> np.ndarray:
    """The weights of degrees 1, 2, ... for `Fixed`. Degree 0 is a constant, which the SVM's bias absorbs.

    They are for `Polynomial(max_degree)`; or, given the rows' number of `ones`, for `Conjunctive()`.
    """
    weights = (maclaurin(kernel) if ones is None else conjunctive_weights(kernel, ones))[1:]
    if max_degree is None:
        return weights
    check_number("max_degree", max_degree, 1, whole=True)
    return np.pad(weights, (0, max_degree))[:max_degree]


def polynomial(degree: int, c: float = 1.0) -> np.ndarray:
    """(⟨x, z⟩ + c)^D has a_r = C(D, r) c^(D − r)."""
    check_number("degree", degree, 0, 1000, whole=True)
    check_number("c", c, 0)
    return np.array([math.comb(degree, r) * float(c) ** (degree - r) for r in range(degree + 1)])


def rbf(gamma: float) -> np.ndarray:
    """exp(−γ ‖x − z‖²) has a_r = e^(−2γ) (2γ)^r / r!, a Poisson distribution."""
    check_number("gamma", gamma, 0, 1e4)
    r = np.arange(int(2 * gamma + 10 * math.sqrt(2 * gamma)) + 30)
    return np.exp(scipy.special.xlogy(r, 2 * gamma) - 2 * gamma - scipy.special.gammaln(r + 1))


def rational_quadratic(c: float) -> np.ndarray:
    """1 − ‖x − z‖² / (‖x − z‖² + c) has a_r = c 2^r / (2 + c)^(r + 1)."""
    check_number("c", c, 1e-3, 1e12)
    ratio = 2 / (2 + c)
    return c / (2 + c) * ratio ** np.arange(math.ceil(math.log(_TAIL) / math.log(ratio)) + 1)


def cauchy(gamma: float) -> np.ndarray:
    """1 / (1 + ‖x − z‖² / γ) is the rational quadratic kernel with c = γ."""
    check_number("gamma", gamma, 1e-3, 1e12)
    return rational_quadratic(gamma)


def maclaurin(kernel: Kernel) -> np.ndarray:
    """A kernel's coefficients. None may be negative, or it is no dot-product kernel (Schoenberg, 1942)."""
    coefficients = _expand(kernel) if callable(kernel) else np.asarray(kernel, np.float64)
    if coefficients.ndim != 1 or not np.isfinite(coefficients).all():
        raise InputError("A kernel must be a list of finite coefficients, or a function such as numpy.exp.")
    if (coefficients < 0).any():
        r = (coefficients < 0).argmax()
        raise InputError(f"This is no dot-product kernel: its coefficient of degree {r} is {coefficients[r]:.3g}.")
    return coefficients


def _expand(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The Maclaurin coefficients. By Cauchy's integral, they are the Fourier transform of f on the unit circle."""
    cosines = np.linspace(-0.9, 0.9, 7)
    try:
        with np.errstate(all="ignore"):
            values = np.broadcast_to(function(np.exp(2j * np.pi * np.arange(_POINTS) / _POINTS)), _POINTS)
    except (TypeError, ValueError):
        raise InputError("The kernel must take an array of complex numbers. Write it with numpy's functions.") from None
    coefficients = np.fft.fft(values).real / _POINTS
    size = np.abs(coefficients).sum()
    coefficients[np.abs(coefficients) < 1e-15 * size] = 0  # rounding noise, of either sign
    coefficients = np.trim_zeros(coefficients, "b")
    if not np.allclose(np.polyval(coefficients[::-1], cosines), function(cosines), rtol=0, atol=1e-6 * size):
        raise InputError("This is no dot-product kernel: it has no power series on −1..1. Give coefficients instead.")
    return coefficients
