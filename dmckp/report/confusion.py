"""Confusion matrices, pooled over the splits' test rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmckp.experiments.results import Row
from dmckp.report import canvas
from dmckp.report.predictions import pooled
from dmckp.report.scores import ScoreTable

_FEW_CLASSES = 6  # more need a large panel, and so only the best method gets one
_MOST_CLASSES = 25


def counts(tests: list[Row], classes: list[object]) -> tuple[np.ndarray, list[str]]:
    """True classes down and predicted ones across, and their names. Of too many, the rarest are taken as one."""
    true, predicted, names = pooled(tests, "labels"), pooled(tests, "predictions"), list(map(str, classes))
    places = np.arange(len(names))
    if len(names) > _MOST_CLASSES:
        kept = np.sort(np.argsort(-np.bincount(true, minlength=len(names)), kind="stable")[: _MOST_CLASSES - 1])
        places[:] = len(kept)
        places[kept] = np.arange(len(kept))
        names = [*(names[k] for k in kept), f"{len(names) - len(kept)} others"]
    matrix = np.zeros((len(names), len(names)), int)
    np.add.at(matrix, (places[true], places[predicted]), 1)
    return matrix, names


def matrices(table: ScoreTable, datasets: list[str]) -> Figure:
    """The confusion matrix of each method on a lone dataset of few classes; otherwise of each dataset's best method."""
    drawn = {}
    for dataset in datasets:
        classes = table.results.manifest["datasets"][dataset]["classes"]
        methods = list(table.tests(dataset).items())
        for column, tests in methods if len(datasets) == 1 and len(classes) <= _FEW_CLASSES else methods[:1]:
            drawn[dataset, column] = counts(tests, classes)
    side = 1.35 + max(1.2, 0.3 * max(len(names) for _, names in drawn.values()))  # inches, with the labels
    rows, columns = canvas.grid_shape(len(drawn), max(int(11 / side), 1))
    figure = Figure((side * columns, side * rows))
    for k, ((dataset, column), (matrix, names)) in enumerate(drawn.items()):
        left, bottom = k % columns + 1.1 / side, rows - 1 - k // columns + 0.9 / side
        axes = figure.add_axes((left / columns, bottom / rows, (1 - 1.35 / side) / columns, (1 - 1.35 / side) / rows))
        title = [dataset] * (len(table.mean) > 1) + [column]
        axes.set_title("\n".join(canvas.short(each, 19) for each in title), y=1.0)
        _draw(axes, matrix, [canvas.short(name, 11) for name in names])
    return figure


def _draw(axes: Axes, matrix: np.ndarray, names: list[str]) -> None:
    """Shaded by the share of the true class, so that a rare class is seen as well as a common one."""
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Greys", vmin=0, vmax=1.25, interpolation="nearest")
    for down, across in np.argwhere(matrix >= (len(names) > _FEW_CLASSES)):
        ink, size = "white" if shares[down, across] > 0.65 else "black", 8.5 if len(names) <= 3 else 6.5
        axes.text(across, down, str(matrix[down, across]), ha="center", va="center", color=ink, fontsize=size)
    is_tight = max(map(len, names)) > max(16 // len(names), 3)
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    axes.set_xticks(range(len(names)), names, **slanted)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true")
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color="#BBBBBB")
