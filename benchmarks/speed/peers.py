"""The peers' side of each comparison. It runs in their own environment, and never imports dmckp.

MKLpy gets its best showing: kernels are built once, by numpy, which is faster than its own functions; weights
are learned once for each λ; and libsvm has a large cache.
"""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import svc_protocol
from side import CONJUNCTIVE_COSTS, LAMBDAS, MULTICLASS_COSTS, Timed, serve
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

Data = Mapping[str, np.ndarray]
_svc = partial(SVC, kernel="precomputed", cache_size=2000)


def _kernel_list(data: Data, rows: np.ndarray) -> list[Any]:
    import torch

    degrees = int(data["degrees"])
    kernels = svc_protocol.Kernels(data["x"], rows, rows, degrees)
    return [*(torch.from_numpy(kernels.mix(one)) for one in np.eye(degrees)), torch.eye(len(rows)).double()]


def _easymkl(kernels: list[Any], y: np.ndarray, lam: float) -> tuple[np.ndarray, np.ndarray]:
    from MKLpy.algorithms import EasyMKL

    solution = EasyMKL(lam=lam).combine_kernels(kernels, y)
    return solution.weights.numpy(), solution.ker_matrix.numpy()


def _tuned(data: Data, scores: Callable[..., np.ndarray], costs: list[float]) -> Timed:
    """`scores` takes the training and the held-out rows, and lists of λ and C."""
    import MKLpy.algorithms  # noqa: F401

    def timed() -> dict[str, Any]:
        validated = scores(data["train"], data["valid"], LAMBDAS, costs)
        i, j = np.unravel_index(validated.round(12).argmax(), validated.shape)
        rows = np.concatenate([data["train"], data["valid"]])
        return {"test": scores(rows, data["test"], [LAMBDAS[i]], [costs[j]])[0, 0]}

    return timed


def easymkl_grid(data: Data) -> Timed:
    y = data["y"]

    def aucs(train: np.ndarray, held_out: np.ndarray, lams: list[float], costs: list[float]) -> np.ndarray:
        kernels, scores = _kernel_list(data, train), np.empty((len(lams), len(costs)))
        others = svc_protocol.Kernels(data["x"], held_out, train, len(kernels) - 1)
        for i, lam in enumerate(lams):
            weights, matrix = _easymkl(kernels, y[train], lam)
            across = others.mix(weights[:-1])
            for j, cost in enumerate(costs):
                v = svc_protocol.coefficients(_svc(C=cost).fit(matrix, y[train]))
                scores[i, j] = roc_auc_score(y[held_out], across @ v)
        return scores

    return _tuned(data, aucs, CONJUNCTIVE_COSTS)


def rmkl_fit(data: Data) -> Timed:
    """It has no test of convergence, and by default takes 1,000 steps. Here it may stop after a tenth of them."""
    from MKLpy.algorithms import RMKL

    def timed() -> dict[str, Any]:
        model = RMKL(C=1.0, max_iter=100, learner=_svc(C=1.0)).fit(
            _kernel_list(data, data["train"]), data["y"][data["train"]]
        )
        return {"weights": model.solution.weights.tolist()}

    return timed


def mkl_d30(data: Data) -> Timed:
    import torch

    x, y = data["x"], data["y"]

    def accuracies(train: np.ndarray, held_out: np.ndarray, lams: list[float], costs: list[float]) -> np.ndarray:
        votes, sums = np.zeros((2, len(lams), len(costs), len(held_out), y.max() + 1))
        for first, second in itertools.combinations(range(y.max() + 1), 2):
            rows = train[np.isin(y[train], (first, second))]
            own, across = (np.cumprod(np.repeat((x[each] @ x[rows].T)[None], 30, 0), 0) for each in (rows, held_out))
            for i, lam in enumerate(lams):
                weights, matrix = _easymkl(list(torch.from_numpy(own)), y[rows], lam)
                mixed = np.tensordot(weights, across, 1)
                for j, cost in enumerate(costs):
                    svc = _svc(C=cost).fit(matrix, y[rows])
                    scores = mixed @ svc_protocol.coefficients(svc) + svc.intercept_
                    for label, signed in ((second, scores), (first, -scores)):
                        votes[i, j, :, label] += signed > 0
                        sums[i, j, :, label] += signed
        return ((votes + sums / (3 * (np.abs(sums) + 1))).argmax(axis=-1) == y[held_out]).mean(axis=-1)

    return _tuned(data, accuracies, MULTICLASS_COSTS)


def svm_fit(data: Data, accelerated: bool) -> Timed:
    kind = SVC
    if accelerated:
        import sklearnex.svm

        kind = sklearnex.svm.SVC
    model = kind(C=float(data["C"]), gamma=float(data["gamma"]), cache_size=4000, tol=1e-3)
    model.fit(data["x"][:3100], data["y"][:3100])
    return lambda: {"support": len(model.fit(data["x"], data["y"]).support_), "bias": float(model.intercept_[0])}


if __name__ == "__main__":
    serve(
        {
            "protocol": lambda data: partial(svc_protocol.run, data),
            "easymkl": easymkl_grid,
            "rmkl": rmkl_fit,
            "mkl-d30": mkl_d30,
            "libsvm": partial(svm_fit, accelerated=False),
            "intelex": partial(svm_fit, accelerated=True),
        }
    )
