"""ROC and calibration curves, pooled over the splits' test rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dmckp.experiments.results import Row
from dmckp.report import canvas
from dmckp.report.predictions import pooled
from dmckp.report.scores import ScoreTable

Tests = list[Row]
Curve = tuple[np.ndarray, np.ndarray] | None  # None where the records lack what it needs
_RATES = np.linspace(0, 1, 501)


def roc(tests: Tests) -> Curve:
    """False and true positive rates. For more than two classes, the mean curve of each class against the rest."""
    from sklearn.metrics import roc_curve

    labels = pooled(tests, "labels")
    if len(present := np.unique(labels)) < 2:
        return None
    if (probabilities := _probabilities(tests)) is None:
        if any(each["scores"] is None for each in tests):
            return None
        # Each split's model has a scale of its own, so decision values are pooled by their place within the split.
        places = [(pd.Series(each["scores"]).rank() - 0.5) / len(each["scores"]) for each in tests]
        return roc_curve(labels == 1, np.concatenate(places))[:2]
    if probabilities.shape[1] == 2:
        return roc_curve(labels == 1, probabilities[:, 1])[:2]
    found = np.mean([np.interp(_RATES, *roc_curve(labels == k, probabilities[:, k])[:2]) for k in present], axis=0)
    return np.append(0, _RATES), np.append(0, found)


def calibration(tests: Tests) -> Curve:
    """The mean probability and the share that came true, in up to 10 bins of equally many rows.

    It is the positive class's probability; for more than two classes, the likeliest one's (Guo et al., 2017).
    """
    from sklearn.calibration import calibration_curve

    if (probabilities := _probabilities(tests)) is None:
        return None
    labels = pooled(tests, "labels")
    said = np.ones_like(labels) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    claimed, bins = probabilities[np.arange(len(labels)), said].clip(0, 1), min(max(len(labels) // 25, 2), 10)
    return calibration_curve(labels == said, claimed, pos_label=True, n_bins=bins, strategy="quantile")[::-1]


def by_dataset(
    table: ScoreTable, datasets: list[str], curve: Callable[[Tests], Curve], across: str, up: str, marker: str = ""
) -> Figure | None:
    """A panel for each dataset, and in it a line for each method."""
    found = {name: {column: curve(tests) for column, tests in table.tests(name).items()} for name in datasets}
    drawn = {name: lines for name, lines in found.items() if any(lines.values())}
    if not drawn:
        return None
    figure, panels = canvas.panels(list(drawn), across, up)
    for axes, lines in zip(panels, drawn.values(), strict=True):
        axes.plot([0, 1], [0, 1], color="#CCCCCC", linewidth=0.8)
        for column, colour in table.colours.items():
            if points := lines.get(column):
                axes.plot(*points, canvas.dashes(column), marker=marker, color=colour, label=column, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1))
    canvas.legend(figure)
    return figure


def _probabilities(tests: Tests) -> np.ndarray | None:
    if any(each.get("probabilities") is None for each in tests):
        return None
    probabilities = pooled(tests, "probabilities").astype(float)
    return probabilities if np.isfinite(probabilities).all() else None
