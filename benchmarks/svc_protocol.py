"""The conjunctive protocol with numpy and `SVC(kernel="precomputed")`: the baseline for speed.

It gets every fair advantage: the dot products are computed once, each kernel is one table lookup, weights
are learned once for each λ, and libsvm has a large cache. EasyMKL's program is solved by libsvm too, as a
hard-margin SVM, which is much faster than the cvxopt that MKLpy uses.
"""

import math
from collections.abc import Iterable

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

COSTS = [10.0**k for k in range(-1, 5)]
LAMBDAS = [k / 10 for k in range(10, -1, -1)]


def run(bits: np.ndarray, y: np.ndarray, train: np.ndarray, valid: np.ndarray, test: np.ndarray) -> dict[str, float]:
    """Each method's test AUC, for one-hot rows."""
    m = int(bits[0].sum())
    tables = np.array([[math.comb(s, d) / math.comb(m, d) for s in range(m + 1)] for d in range(1, m + 1)])
    dots = [(bits[rows] @ bits[train].T).astype(np.uint8) for rows in (train, valid, test)]

    def training_kernel(weights: np.ndarray) -> np.ndarray:
        kernel = (weights[:-1] @ tables)[dots[0]]
        kernel[np.diag_indices(len(train))] += weights[-1]
        return kernel

    def easymkl(lam: float, total: np.ndarray) -> np.ndarray:
        v = np.where(y[train] == 1, 1 / y[train].sum(), -1 / (1 - y[train]).sum())
        if lam < 1:
            kernel = total.copy()
            kernel[np.diag_indices(len(train))] += lam / (1 - lam)
            v = _coefficients(SVC(kernel="precomputed", C=1e12, tol=1e-4, cache_size=2000).fit(kernel, y[train]))
        used = np.flatnonzero(v)
        histogram = np.bincount(dots[0][np.ix_(used, used)].ravel(), np.outer(v[used], v[used]).ravel(), m + 1)
        forms = np.append(tables @ histogram, v @ v)
        return forms / forms.sum()

    def choose_and_test(candidates: Iterable[np.ndarray]) -> float:
        best = -1.0
        for weights in candidates:
            kernel, held_out = training_kernel(weights), (weights[:-1] @ tables)[dots[1]]
            for cost in COSTS:
                v = _coefficients(SVC(kernel="precomputed", C=cost, cache_size=2000).fit(kernel, y[train]))
                if (score := roc_auc_score(y[valid], held_out @ v)) > best:
                    best, chosen = score, (weights, v)
        return float(roc_auc_score(y[test], (chosen[0][:-1] @ tables)[dots[2]] @ chosen[1]))

    single, total = np.eye(m, m + 1), training_kernel(np.ones(m + 1))
    return {
        "linear": choose_and_test(single[:1]),
        "validation": choose_and_test(single),
        "average": choose_and_test([np.full(m + 1, 1 / (m + 1))]),
        "easymkl": choose_and_test(easymkl(lam, total) for lam in LAMBDAS),
    }


def _coefficients(svc: SVC) -> np.ndarray:
    v = np.zeros(svc.shape_fit_[0])
    v[svc.support_] = svc.dual_coef_[0]
    return v
