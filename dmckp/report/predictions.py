"""Figures of a model's answers on the test rows."""

import pandas as pd
from matplotlib.figure import Figure

from dmckp.report import canvas
from dmckp.report.scores import ScoreTable

_MOST_POINTS = 3000


def against_truth(table: ScoreTable, predictions: pd.DataFrame) -> Figure:
    """The predictions of each dataset's best method, against the true values."""
    best = table.merits.dropna(how="all").idxmax(axis=1)
    figure, panels = canvas.panels(list(best.index), "true", "predicted")
    for axes, (dataset, column) in zip(panels, best.items(), strict=True):
        own = predictions[(predictions["dataset"] == dataset) & (predictions["column"] == column)]
        own = own.sample(min(len(own), _MOST_POINTS), random_state=0)
        colour = canvas.colour_of(column, list(table.mean.columns))
        axes.plot(
            own["label"], own["prediction"], ".", color=colour, alpha=0.4, markeredgewidth=0, markersize=5, label=column
        )
        axes.axline((own["label"].iloc[0],) * 2, slope=1, color="black", linewidth=0.6)
    canvas.legend(figure)
    return figure
