"""Slow and plain versions of the mathematics, which share no code with the package, and data to try them on."""

import math

import cvxopt
import numpy as np
from scipy.spatial.distance import cdist


def conjunctive(bits, degrees):
    """(degrees, n, n), from exact integers."""
    dots = bits.astype(np.int64) @ bits.astype(np.int64).T
    planes = []
    for degree in range(1, degrees + 1):
        counts = np.array([math.comb(s, degree) for s in range(dots.max() + 1)], object)[dots]
        ratios = counts / np.maximum(counts.diagonal(), 1)[:, None]
        planes.append(np.sqrt((ratios * ratios.T).astype(float)))
    return np.array(planes)


def polynomial(rows, degrees):
    units = np.array([row / (np.linalg.norm(row) or 1) for row in rows])
    return np.array([(units @ units.T) ** degree for degree in range(1, degrees + 1)])


def gaussian(rows, gammas):
    return np.array([np.exp(-gamma * cdist(rows, rows, "sqeuclidean")) for gamma in gammas])


def with_identity(planes):
    return np.concatenate([planes, np.eye(planes.shape[1])[None]])


def mix(weights, planes):
    return np.tensordot(weights, planes, 1)


def _qp(quadratic, linear, sums, totals, upper=None):
    """min ½ xᵀPx + qᵀx over 0 ≤ x ≤ upper and Ax = b."""
    n = len(linear)
    sides = (-np.eye(n), np.zeros(n)) if upper is None else (np.r_[-np.eye(n), np.eye(n)], np.r_[np.zeros(n), upper])
    parts = (cvxopt.matrix(np.array(each, float)) for each in (quadratic, linear, *sides, sums, totals))
    options = {"show_progress": False, "abstol": 1e-14, "reltol": 1e-10, "feastol": 1e-10}
    return np.array(cvxopt.solvers.qp(*parts, options=options)["x"]).ravel()


def svm_objective(matrix, y, v):
    return v @ matrix @ v / 2 - y @ v


def svm(matrix, y, upper):
    return y * _qp(matrix * np.outer(y, y), -np.ones(len(y)), [y], [0], upper * np.ones(len(y)))


def svm_violation(matrix, y, upper, v):
    """libsvm's stopping criterion."""
    alpha, slack = y * v, y - matrix @ v
    up, down = np.where(y > 0, alpha < upper, alpha > 0), np.where(y > 0, alpha > 0, alpha < upper)
    return slack[up].max() - slack[down].min()


def komd(matrix, y, lam=0.0):
    quadratic = (1 - lam) * matrix * np.outer(y, y) + lam * np.eye(len(y))
    return y * _qp(quadratic, np.zeros(len(y)), [y > 0, y < 0], [1, 1])


def margin_squared(matrix, y):
    v = komd(matrix, y)
    return v @ matrix @ v


def radius_squared(matrix):
    beta = _qp(2 * matrix, -matrix.diagonal(), [np.ones(len(matrix))], [1])
    return beta @ matrix.diagonal() - beta @ matrix @ beta


def easymkl(planes, y, lam):
    v = komd(planes.sum(axis=0), y, lam)
    distances = planes @ v @ v
    return distances / distances.sum()


def one_hot_rows(n, columns=6, values=3, seed=0):
    codes = np.random.default_rng(seed).integers(values, size=(n, columns))
    return np.eye(values)[codes].reshape(n, -1)


def uneven_rows(n, columns=14, seed=0, density=0.5):
    return (np.random.default_rng(seed).random((n, columns)) < density).astype(float)


def real_rows(n, columns=5, seed=0):
    return np.random.default_rng(seed).normal(size=(n, columns))


def noisy_labels(rows, noise=0.5, seed=1):
    """±1, with two fifths positive."""
    random = np.random.default_rng(seed)
    signal = rows @ random.normal(size=rows.shape[1])
    order = np.argsort(signal + noise * signal.std() * random.normal(size=len(rows)))
    return np.where(np.argsort(order) >= max(3 * len(rows) // 5, 1), 1.0, -1.0)
