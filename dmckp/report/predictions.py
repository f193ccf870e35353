"""The figure of a regression's answers on the test rows."""

import numpy as np
from matplotlib.figure import Figure

from dmckp.experiments.results import Row
from dmckp.report import canvas
from dmckp.report.scores import ScoreTable

_MOST_POINTS = 3000


def pooled(tests: list[Row], key: str) -> np.ndarray:
    """One field of the test rows, over all splits."""
    return np.concatenate([each[key] for each in tests])


def against_truth(table: ScoreTable, datasets: list[str]) -> Figure:
    """The predictions of each dataset's best method, against the true values."""
    figure, panels = canvas.panels(datasets, "true", "predicted")
    for axes, dataset in zip(panels, datasets, strict=True):
        column, tests = next(iter(table.tests(dataset).items()))
        true, predicted = pooled(tests, "labels"), pooled(tests, "predictions")
        some = np.random.default_rng(0).permutation(len(true))[:_MOST_POINTS]
        style = {"color": table.colours[column], "alpha": 0.4, "markeredgewidth": 0, "markersize": 5}
        axes.plot(true[some], predicted[some], ".", label=column, **style)
        axes.axline((true[0],) * 2, slope=1, color="black", linewidth=0.6)
    canvas.legend(figure)
    return figure
