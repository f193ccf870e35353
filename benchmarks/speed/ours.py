"""dmckp's side of each comparison, through the runner and the estimator that users run.

A run's time includes encoding the table, and writing its compact cube and its result files.
"""

import dataclasses
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from side import CONJUNCTIVE_COSTS, MULTICLASS_COSTS, Timed, serve

from dmckp import catalogue
from dmckp.experiments import experiment, runner
from dmckp.experiments.plan import make_plan
from dmckp.experiments.protocols import Protocol
from dmckp.runtime.options import RuntimeOptions
from dmckp.views.dataset import Dataset

Data = Mapping[str, np.ndarray]


def one_split(suite: str, name: str, methods: list[str]) -> experiment.Experiment:
    declared = experiment.load(suite).narrowed([name], methods)
    study = dataclasses.replace(declared.studies[0], protocol=Protocol(splits=1), decompositions=["ovo"])
    return dataclasses.replace(declared, studies=[study])


def run(suite: str, methods: list[str], data: Data) -> Timed:
    def scores(dataset: Dataset) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            options = RuntimeOptions(workers=0, cache=f"{folder}/cubes", cube="compact")
            plan = make_plan(one_split(suite, dataset.name, methods), options, lambda _: dataset)
            return runner.run(plan, Path(folder) / "results").scores().set_index("method")["score"].to_dict()

    scores(catalogue.load("monks-1" if suite == "conjunctive" else "iris"))  # loads the compiled code
    return partial(scores, catalogue.load(str(data["name"]), offline=True))


def tuned_fit(data: Data, is_conjunctive: bool) -> Timed:
    """λ and C are chosen on the validation rows. The model is then fitted on those and the training rows."""
    from sklearn.metrics import accuracy_score, roc_auc_score

    from dmckp import Conjunctive, MKLClassifierCV, Polynomial

    family, costs = (Conjunctive(), CONJUNCTIVE_COSTS) if is_conjunctive else (Polynomial(30, None), MULTICLASS_COSTS)
    model = MKLClassifierCV(family, Cs=costs, scoring="roc_auc" if is_conjunctive else "accuracy")

    def timed(train: np.ndarray, valid: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        x, y, rows = data["x"], data["y"], np.concatenate([train, valid])
        model.set_params(cv=[np.split(np.arange(len(rows)), [len(train)])]).fit(x[rows], y[rows])
        if is_conjunctive:
            return {"test": roc_auc_score(y[test], model.decision_function(x[test]))}
        return {"test": accuracy_score(y[test], model.predict(x[test]))}

    parts = [data[name] for name in ("train", "valid", "test")]
    timed(*(rows[:: len(rows) // 60] for rows in parts))  # loads the compiled code
    return partial(timed, *parts)


def rmkl_fit(data: Data) -> Timed:
    from dmckp import RMKL, Conjunctive, MKLClassifier

    x, y = data["x"][data["train"]], data["y"][data["train"]]
    model = MKLClassifier(Conjunctive(), RMKL(), C=1.0).fit(x[:20], np.arange(20) % 2)
    return lambda: {"weights": model.fit(x, y).weights_[0].tolist()}


def svm_fit(data: Data) -> Timed:
    from dmckp import RBF, Average, MKLClassifier

    model = MKLClassifier(RBF([float(data["gamma"])], scaling=None), Average(), C=float(data["C"]))
    model.fit(data["x"][:3100], data["y"][:3100])
    return lambda: {"support": len(model.fit(data["x"], data["y"]).support_), "bias": float(model.intercept_[0])}


def auto_fit(data: Data) -> Timed:
    from dmckp import AutoMKLClassifier

    x, y = data["x"], data["y"]
    model = AutoMKLClassifier().fit(x[::30], y[::30])
    return lambda: {"test": model.fit(x[300:], y[300:]).score(x[:300], y[:300])}


if __name__ == "__main__":
    serve(
        {
            "protocol": partial(run, "conjunctive", ["linear", "validation", "average", "easymkl"]),
            "easymkl": partial(tuned_fit, is_conjunctive=True),
            "mkl-d30": partial(tuned_fit, is_conjunctive=False),
            "rmkl": rmkl_fit,
            "svm": svm_fit,
            "auto": auto_fit,
        }
    )
