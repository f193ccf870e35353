"""The peers' side of each comparison. It runs in their own environment, and never imports dmckp.

MKLpy gets its best showing: kernels are built once, by numpy, which is faster than its own functions; weights
are learned once for each λ; and libsvm has a large cache.
"""

import itertools
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import svc_protocol
from side import CONJUNCTIVE_COSTS, LAMBDAS, MULTICLASS_COSTS, Timed, serve
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

Data = Mapping[str, np.ndarray]
_svc = partial(SVC, kernel="precomputed", cache_size=2000)


def _kernel_list(data: Data) -> list[Any]:
    import torch

    degrees = int(data["degrees"])
    kernels = svc_protocol.Kernels(data["x"], data["train"], data["train"], degrees)
    return [*(torch.from_numpy(kernels.mix(one)) for one in np.eye(degrees)), torch.eye(len(data["train"])).double()]


def _easymkl(kernels: list[Any], y: np.ndarray, lam: float) -> tuple[np.ndarray, np.ndarray]:
    from MKLpy.algorithms import EasyMKL

    solution = EasyMKL(lam=lam).combine_kernels(kernels, y)
    return solution.weights.numpy(), solution.ker_matrix.numpy()


def easymkl_grid(data: Data) -> Timed:
    import MKLpy.algorithms  # noqa: F401

    def timed() -> dict[str, Any]:
        y, kernels, best = data["y"], _kernel_list(data), -1.0
        held_out, tested = (
            svc_protocol.Kernels(data["x"], data[rows], data["train"], len(kernels) - 1) for rows in ("valid", "test")
        )
        for lam in LAMBDAS:
            weights, matrix = _easymkl(kernels, y[data["train"]], lam)
            across = held_out.mix(weights[:-1])
            for cost in CONJUNCTIVE_COSTS:
                v = svc_protocol.coefficients(_svc(C=cost).fit(matrix, y[data["train"]]))
                if (score := roc_auc_score(y[data["valid"]], across @ v)) > best:
                    best, chosen = score, (weights, v)
        return {"easymkl": roc_auc_score(y[data["test"]], tested.mix(chosen[0][:-1]) @ chosen[1])}

    return timed


def rmkl_fit(data: Data) -> Timed:
    from MKLpy.algorithms import RMKL

    def timed() -> dict[str, Any]:
        model = RMKL(C=1.0, learner=_svc(C=1.0)).fit(_kernel_list(data), data["y"][data["train"]])
        return {"weights": model.solution.weights.tolist()}

    return timed


def mkl_d30(data: Data) -> Timed:
    import MKLpy.algorithms  # noqa: F401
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

    def timed() -> dict[str, Any]:
        validated = accuracies(data["train"], data["valid"], LAMBDAS, MULTICLASS_COSTS)
        i, j = np.unravel_index(validated.argmax(), validated.shape)
        return {"mkl-d30": accuracies(data["final"], data["test"], [LAMBDAS[i]], [MULTICLASS_COSTS[j]])[0, 0]}

    return timed


def svm_fit(data: Data, accelerated: bool) -> Timed:
    kind = SVC
    if accelerated:
        import sklearnex.svm

        kind = sklearnex.svm.SVC
    model = kind(C=float(data["C"]), gamma=float(data["gamma"]), cache_size=4000, tol=1e-3)
    model.fit(data["x"][:200], data["y"][:200])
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
