"""The conjunctive protocol with numpy and `SVC(kernel="precomputed")`.

It gets every fair advantage: the dot products are computed once, each kernel is one table lookup, weights
are learned once for each λ, and libsvm has a large cache. EasyMKL's program is solved by libsvm too, as a
hard-margin SVM, which is much faster than cvxopt.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from side import CONJUNCTIVE_COSTS, LAMBDAS
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC


class Kernels:
    """The normalised conjunctive kernels of some rows against the training rows."""

    def __init__(self, bits: np.ndarray, rows: np.ndarray, train: np.ndarray, degrees: int) -> None:
        ones = bits.sum(axis=1).astype(int)
        counts = np.array([[float(math.comb(s, d)) for s in range(ones.max() + 1)] for d in range(1, degrees + 1)])
        self.dots = (bits[rows] @ bits[train].T).astype(np.uint8)
        self.planes = None
        if ones.min() == ones.max():
            self.tables = counts / counts[:, -1:]
        else:  # each degree has its own scale for each row, so its plane is built, once
            scales = (counts[:, ones] > 0) / np.sqrt(np.maximum(counts[:, ones], 1))
            pairs = zip(counts, scales, strict=True)
            self.planes = np.array([table[self.dots] * np.outer(scale[rows], scale[train]) for table, scale in pairs])

    def mix(self, weights: np.ndarray) -> np.ndarray:
        if self.planes is None:
            return (weights @ self.tables)[self.dots]
        (used,) = np.nonzero(weights)
        return weights[used[0]] * self.planes[used[0]] if len(used) == 1 else np.tensordot(weights, self.planes, 1)

    def forms(self, v: np.ndarray) -> np.ndarray:
        if self.planes is not None:
            return self.planes @ v @ v
        used = np.flatnonzero(v)
        pairs = self.dots[np.ix_(used, used)].ravel(), np.outer(v[used], v[used]).ravel()
        return self.tables @ np.bincount(*pairs, self.tables.shape[1])


def run(data: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Each method's test AUC."""
    y, m, train, valid, test = data["y"], int(data["degrees"]), data["train"], data["valid"], data["test"]
    own, held_out, tested = (Kernels(data["x"], rows, train, m) for rows in (train, valid, test))

    def training_kernel(weights: np.ndarray) -> np.ndarray:
        kernel = own.mix(weights[:-1])
        kernel[np.diag_indices(len(train))] += weights[-1]
        return kernel

    def easymkl(lam: float, total: np.ndarray) -> np.ndarray:
        v = np.where(y[train] == 1, 1 / y[train].sum(), -1 / (1 - y[train]).sum())
        if lam < 1:
            kernel = total.copy()
            kernel[np.diag_indices(len(train))] += lam / (1 - lam)
            v = coefficients(SVC(kernel="precomputed", C=1e12, tol=1e-4, cache_size=2000).fit(kernel, y[train]))
        forms = np.append(own.forms(v), v @ v)
        return forms / forms.sum()

    def choose_and_test(candidates: Iterable[np.ndarray]) -> float:
        best = -1.0
        for weights in candidates:
            kernel, across = training_kernel(weights), held_out.mix(weights[:-1])
            for cost in CONJUNCTIVE_COSTS:
                v = coefficients(SVC(kernel="precomputed", C=cost, cache_size=2000).fit(kernel, y[train]))
                if (score := roc_auc_score(y[valid], across @ v)) > best:
                    best, chosen = score, (weights, v)
        return float(roc_auc_score(y[test], tested.mix(chosen[0][:-1]) @ chosen[1]))

    single, total = np.eye(m, m + 1), training_kernel(np.ones(m + 1))
    return {
        "linear": choose_and_test(single[:1]),
        "validation": choose_and_test(single),
        "average": choose_and_test([np.full(m + 1, 1 / (m + 1))]),
        "easymkl": choose_and_test(easymkl(lam, total) for lam in LAMBDAS),
    }


def coefficients(svc: SVC) -> np.ndarray:
    v = np.zeros(svc.shape_fit_[0])
    v[svc.support_] = svc.dual_coef_[0]
    return v
