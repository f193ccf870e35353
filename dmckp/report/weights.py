"""Figures of kernel weights."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmckp.errors import InputError
from dmckp.experiments.methods import UNLEARNED
from dmckp.report import canvas
from dmckp.report.colours import colour
from dmckp.stack.stack import IDENTITY


def plot_weights(model: Any, beside: Mapping[str, Sequence[float]] | None = None) -> Figure:
    """A matplotlib figure of a fitted model's weights, as their mean and range over its binary tasks.

    `beside` names other weights to draw, such as {"RBF": theory.degree_weights(theory.rbf(1.0))}. Each is
    scaled to sum 1.
    """
    try:
        names = list(model.kernel_names_)
    except AttributeError:
        raise InputError("The model has no weights yet. Fit it first.") from None
    with canvas.styled():
        figure, (axes,) = canvas.panels([""], _axis_name(names), "weight")
        stored = len(_stored(names))
        _draw(axes, names, model.weights_, "learned", colour(0), stored)
        _mark(axes, _stored(names), IDENTITY in names)
        for k, (label, given) in enumerate((beside or {}).items(), 1):
            weights = np.pad(np.asarray(given, float) / np.sum(given), (0, stored))[:stored]
            axes.plot(1 + np.arange(stored), weights, "--", color=colour(k), label=label)
        canvas.legend(figure)
    return figure


def by_dataset(weights: pd.DataFrame) -> Figure | None:
    """`weights` has the columns of weights.csv, and each row's `column`, `base` and `colour`."""
    learned = weights[~weights["base"].isin(UNLEARNED)]
    if learned.empty:
        return None
    has_bands = learned["column"].nunique() < 4
    figure, panels = canvas.panels(learned["dataset"].unique(), _axis_name(learned["kernel"].unique()), "weight")
    for axes, (_, own) in zip(panels, learned.groupby("dataset", sort=False), strict=True):
        methods = own.groupby("column", sort=False)
        most = max(len(_stored(rows["kernel"].unique())) for _, rows in methods)
        for method, rows in methods:
            # Splits may have different kernels. One that a split lacks has no weight there.
            names = sorted(rows["kernel"].unique(), key=lambda name: name == IDENTITY)
            table = rows.pivot_table("weight", ["split", "positive", "negative"], "kernel", fill_value=0)
            table = table.reindex(columns=names).to_numpy()
            _draw(axes, names, table, method, rows["colour"].iloc[0], most, has_bands)
        names = _stored(own["kernel"].unique())
        # Where the methods' kernels differ, no name holds for all, so they are numbered.
        _mark(axes, names if len(names) == most else [str(k + 1) for k in range(most)], IDENTITY in set(own["kernel"]))
    canvas.legend(figure)
    return figure


def _draw(axes: Any, names: list[str], weights: np.ndarray, label: str, ink: str, most: int, band: bool = True) -> None:
    """The mean of the rows of `weights`, and their range. The identity is a cross, right of the `most` kernels."""
    stored = len(_stored(names))
    places, own, marker = 1 + np.arange(stored), weights[:, :stored], "o" if stored <= 24 else None
    axes.plot(places, own.mean(axis=0), canvas.dashes(label), marker=marker, color=ink, label=label)
    if band and len(weights) > 1:
        axes.fill_between(places, own.min(axis=0), own.max(axis=0), color=ink, alpha=0.15, linewidth=0)
    if stored < len(names):
        axes.plot([_apart(most)], weights[:, -1].mean(), "x", color=ink, markersize=5)


def _mark(axes: Any, names: list[str], has_identity: bool) -> None:
    count = len(names)
    ticks = [int(k) for k in MaxNLocator(4, integer=True).tick_values(1, count) if 1 < k <= 0.93 * count + 0.5]
    kind = _axis_name(names)
    if not names or (kind == "kernel" and count > 8):
        marks = {k: str(k) for k in (1, *ticks)}
    else:
        places = range(1, count + 1) if count <= 8 and kind != "degree" else (1, *ticks)
        marks = {k: canvas.short(names[k - 1].removeprefix(f"{kind} "), 8) for k in places}
    marks |= {_apart(count): "I"} if has_identity else {}
    axes.set_xticks(list(marks), list(marks.values()))


def _stored(names: Sequence[str]) -> list[str]:
    return [name for name in names if name != IDENTITY]


def _apart(kernels: int) -> int:
    return round(1.1 * kernels + 0.6)


def _axis_name(names: Sequence[str]) -> str:
    """The word that all share, as in "degree 1" and "round 0"."""
    words = {re.sub(r" [\d.e+-]+$", "", name) for name in _stored(names)}
    return words.pop() if len(words) == 1 and words.isdisjoint(names) else "kernel"
