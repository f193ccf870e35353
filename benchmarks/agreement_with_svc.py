"""Check the multiclass suite's sum-d30 and rbf cells against scikit-learn's SVC on the same rows.

    python benchmarks/agreement_with_svc.py RESULTS_DIR [DATASET ...]

Each split's final model is refitted by libsvm, on kernels built with numpy, at the setting that the run chose.
On datasets of up to 250 rows, libsvm also repeats the whole nested search and makes its own choice.
"""

import itertools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import minmax_scale, normalize
from sklearn.svm import SVC

from dmckp import catalogue
from dmckp.experiments import experiment
from dmckp.fitting.folds import Fold

RANGES = {"unit": (0, 1), "symmetric": (-1, 1)}
MOST_ROWS_SEARCHED = 250
(STUDY,) = experiment.load("multiclass").studies


def kernel_matrix(cosines: np.ndarray, gamma: float) -> np.ndarray:
    """RBF, or without a γ the mean of degrees 1..30."""
    out = np.empty_like(cosines)
    for row, x in zip(out, cosines, strict=True):  # by rows, which stay in the cache
        row[:] = np.polyval([1 / 30] * 30 + [0], x) if np.isnan(gamma) else np.exp(-2 * gamma * (1 - x))
    return out


def accuracy_at(x: np.ndarray, y: np.ndarray, fold: Fold, gamma: float, scheme: str) -> Callable[[float], float]:
    train, across = (kernel_matrix(x[rows] @ x[fold.train].T, gamma) for rows in fold)
    labels = y[fold.train]

    def accuracy(cost: float) -> float:
        svc, classes = SVC(C=cost, kernel="precomputed", break_ties=True, cache_size=1000), np.unique(labels)
        if scheme == "ovo":
            predicted = svc.fit(train, labels).predict(across)
        else:
            predicted = classes[np.argmax([svc.fit(train, labels == k).decision_function(across) for k in classes], 0)]
        return float(np.mean(predicted == y[fold.held_out]))

    return accuracy


def search(x: np.ndarray, y: np.ndarray, folds: list[Fold], method: str, scheme: str) -> tuple[float, float]:
    gammas = STUDY.grid.gamma if method == "rbf" else [np.nan]
    scores = [[list(map(accuracy_at(x, y, fold, gamma, scheme), STUDY.grid.C)) for gamma in gammas] for fold in folds]
    return list(itertools.product(gammas, STUDY.grid.C))[np.mean(scores, axis=0).round(12).argmax()]


def main(folder: Path, names: list[str]) -> None:
    results = pd.read_csv(folder / "results.csv").query("method in ['sum-d30', 'rbf']")
    print("| dataset | greatest difference at the run's choice | at libsvm's own choice |\n|---|---:|---:|")
    for name in names or results["dataset"].unique():
        data = catalogue.load(name, offline=True)
        x, y, splits = data.table.to_numpy(), data.labels, STUDY.protocol.split(data, seed=0)
        if span := RANGES.get(STUDY.specs(data)[0][1].views[0].family.get_params()["scaling"]):
            x = minmax_scale(x, span) * (np.ptp(x, axis=0) > 0)
        x = normalize(x)
        refitted: list[float] = []
        searched: list[float] = []
        for (method, scheme), rows in results[results["dataset"] == name].groupby(["method", "decomposition"]):
            chosen = {"refitted": list(zip(rows["gamma"], rows["C"], strict=True))}
            if len(y) <= MOST_ROWS_SEARCHED:
                chosen["searched"] = [search(x, y, split.validation, method, scheme) for split in splits]
            for settings, differences in zip(chosen.values(), (refitted, searched), strict=False):
                pairs = zip(splits, settings, strict=True)
                scores = [accuracy_at(x, y, split.final, gamma, scheme)(cost) for split, (gamma, cost) in pairs]
                differences.append(abs(np.mean(scores) - rows["score"].mean()))
        print(f"| {name} | {max(refitted):.4f} | {f'{max(searched):.4f}' if searched else ''} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
