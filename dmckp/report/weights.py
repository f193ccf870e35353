"""Figures of kernel weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmckp.errors import InputError
from dmckp.experiments.methods import UNLEARNED
from dmckp.report import canvas
from dmckp.stack.stack import IDENTITY


def plot_weights(model: Any, beside: Mapping[str, Sequence[float]] | None = None) -> Figure:
    """A matplotlib figure of a fitted model's weights, as their mean and range over its binary tasks.

    `beside` names other weights to draw, such as {"RBF": theory.degree_weights(theory.rbf(1.0))}. Each is
    scaled to sum 1.
    """
    if not hasattr(model, "weights_"):
        raise InputError("The model has no weights yet. Fit it first.")
    names = list(model.kernel_names_)
    with canvas.styled():
        figure, (axes,) = canvas.panels([""], _axis_name(names), "weight")
        draw(axes, names, model.weights_, "learned", canvas.COLOURS[0])
        stored = [name for name in names if name != IDENTITY]
        for label, given in (beside or {}).items():
            weights = np.pad(np.asarray(given, float) / np.sum(given), (0, len(stored)))[: len(stored)]
            colour = canvas.colour_of(label, ["", *(beside or {})])
            axes.plot(1 + np.arange(len(stored)), weights, "--", color=colour, label=label)
        canvas.legend(figure)
    return figure


def by_dataset(weights: pd.DataFrame) -> Figure | None:
    """`weights` has the columns of weights.csv, and each row's `column` and `base`."""
    learned = weights[~weights["base"].isin(UNLEARNED)]
    if learned.empty:
        return None
    methods = list(learned["column"].unique())
    figure, panels = canvas.panels(learned["dataset"].unique(), _axis_name(learned["kernel"].unique()), "weight")
    for axes, (_, own) in zip(panels, learned.groupby("dataset", sort=False), strict=True):
        for method, rows in own.groupby("column", sort=False):
            names = list(rows["kernel"].unique())
            table = rows.pivot_table("weight", ["split", "positive", "negative"], "kernel", fill_value=0)[names]
            draw(axes, names, table.to_numpy(), method, canvas.colour_of(method, methods), band=len(methods) < 4)
    canvas.legend(figure)
    return figure


def draw(axes: Any, names: list[str], weights: np.ndarray, label: str, colour: str, band: bool = True) -> None:
    """The mean of the rows of `weights`, and their range. The identity is a cross, set apart on the right."""
    stored = len(names) - (names[-1] == IDENTITY)
    places, own = 1 + np.arange(stored), weights[:, :stored]
    axes.plot(places, own.mean(axis=0), marker="o" if stored <= 24 else None, color=colour, label=label)
    if band and len(weights) > 1:
        axes.fill_between(places, own.min(axis=0), own.max(axis=0), color=colour, alpha=0.15, linewidth=0)
    ticks = [int(k) for k in MaxNLocator(4, integer=True).tick_values(1, stored) if 1 < k <= 0.93 * stored + 0.5]
    marks = {k: str(k) for k in (1, *ticks)}
    if _axis_name(names) == "kernel" and stored <= 8:
        marks = {k + 1: canvas.short(name.removeprefix("gamma "), 8) for k, name in enumerate(names[:stored])}
    if stored < len(names):
        apart = round(1.1 * stored + 0.6)
        axes.plot([apart], weights[:, -1].mean(), "x", color=colour, markersize=5)
        marks[apart] = "I"
    axes.set_xticks(list(marks), list(marks.values()))


def _axis_name(names: Sequence[str]) -> str:
    return "degree" if names[0] == "degree 1" else "kernel"
