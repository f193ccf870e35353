"""The figure of how the best kernel differs from one pair of classes to the next."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from dmckp.experiments.methods import UNLEARNED
from dmckp.experiments.results import Row
from dmckp.kernels import theory
from dmckp.report import canvas
from dmckp.stack.stack import IDENTITY


def by_pair(candidates: pd.DataFrame, weights: pd.DataFrame, datasets: dict[str, Row]) -> Figure | None:
    """A row for each dataset: the γ that validates best, the learned weights, and the weights of those RBFs."""
    gaussian = candidates.dropna(subset=["gamma", "validation_score"])
    learned = weights[~weights["base"].isin(UNLEARNED) & (weights["kernel"] != IDENTITY)]
    learned = learned[learned["base"].isin(learned["base"][:1])]  # the first learner's
    wholes = list(dict.fromkeys(datasets[name]["part_of"] for name in gaussian["dataset"].unique()))
    if gaussian.empty or learned.empty:
        return None
    best = gaussian.groupby(["dataset", "gamma", "split"])["validation_score"].max().groupby(["dataset", "gamma"])
    gammas = best.mean().round(12).unstack().idxmax(axis=1)  # of equals, the least
    grid = np.unique(gaussian["gamma"])
    colours = dict(zip(grid, colormaps["viridis"](np.linspace(0, 0.9, len(grid))), strict=True))
    figure = Figure((10, 3.1 * len(wholes)), layout="constrained")
    for (left, middle, right), whole in zip(figure.subplots(len(wholes), 3, squeeze=False), wholes, strict=True):
        own = gammas[[datasets[name]["part_of"] == whole for name in gammas.index]]
        classes = list(dict.fromkeys(label for name in datasets if name in own for label in datasets[name]["classes"]))
        for name, gamma in own.items():
            across, down = map(classes.index, datasets[name]["classes"])
            left.add_patch(Rectangle((across - 0.48, down - 0.48), 0.96, 0.96, color=colours[gamma], linewidth=0))
            ink = "black" if gamma > np.median(grid) else "white"
            left.text(across, down, f"{gamma:g}", ha="center", va="center", color=ink, fontsize=7)
            curve = learned[learned["dataset"] == name].groupby("kernel", sort=False)["weight"].mean()
            middle.plot(1 + np.arange(len(curve)), curve, color=colours[gamma], linewidth=0.9)
        degrees = learned["kernel"].nunique()
        for gamma in np.unique(own):
            expanded = theory.degree_weights(theory.rbf(gamma), degrees)
            right.plot(1 + np.arange(degrees), expanded, color=colours[gamma], label=f"γ = {gamma:g}")
        labels = [canvas.short(label, 9) for label in classes]
        left.set(xlim=(-0.5, len(classes) - 1.5), ylim=(len(classes) - 0.5, 0.5), aspect=1)
        left.set_xticks(range(len(classes) - 1), labels[:-1], rotation=45 if max(map(len, labels)) > 2 else 0)
        left.set_yticks(range(1, len(classes)), labels[1:])
        left.set_title(f"{canvas.short(whole, 16)}: the best γ of each pair")
        middle.set(title="learned weights, a line for each pair", xlabel="degree", ylabel="weight")
        right.set(title="the weights of those RBF kernels", xlabel="degree")
        right.legend()
        for axes in (middle, right):
            axes.locator_params(axis="x", integer=True)
    return figure
