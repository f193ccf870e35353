"""Figures of scores against a setting."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmckp.report import canvas
from dmckp.report.scores import ScoreTable
from dmckp.report.wording import metric_name, shown
from dmckp.tasks import METRICS

SETTINGS = {"C": "C", "lam": "λ", "degree": "degree", "depth": "depth", "gamma": "γ"}


def validation(candidates: pd.DataFrame, setting: str, metric: str) -> Figure | None:
    """The validation score at each value of a setting: the best over the others, then the mean over the splits."""
    tried = candidates.dropna(subset=[setting, "validation_score"])
    tried = tried[tried.groupby(["dataset", "column", "split"])[setting].transform("nunique") > 1]
    if tried.empty:
        return None
    name, factor = shown(metric)
    scores = tried.groupby(["dataset", "column", setting, "split"], sort=False)["validation_score"]
    best = scores.max() if METRICS[metric].sign > 0 else scores.min()
    curves = factor * best.groupby(["dataset", "column", setting], sort=False).mean()
    colours = dict(zip(candidates["column"], candidates["colour"], strict=True))
    figure, panels = canvas.panels(tried["dataset"].unique(), SETTINGS[setting], f"validation {name}")
    for axes, (_, own) in zip(panels, curves.groupby("dataset", sort=False), strict=True):
        for column, curve in own.groupby("column", sort=False):
            points = curve.droplevel(["dataset", "column"]).sort_index()
            axes.plot(points.index.astype(float), points, canvas.dashes(column), color=colours[column], label=column)
        canvas.bound(axes, metric)
        if setting in ("C", "gamma") and tried[setting].min() > 0:
            canvas.logarithmic(axes, "x")
            values = np.unique(tried[setting])
            axes.set_xticks(values[:: -(-len(values) // 4)])
        elif setting != "lam":
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    canvas.legend(figure)
    return figure


def by_depth(table: ScoreTable) -> Figure:
    """The test score's mean and standard error. A method that has no depth is a level line."""
    name, factor = shown(table.metric)
    figure, panels = canvas.panels(table.mean.index, "greatest degree", f"test {name}")
    for axes, (_, own) in zip(panels, table.rows.groupby("dataset", sort=False), strict=True):
        for line, rows in own.groupby("line", sort=False):
            colour = rows["colour"].iloc[0]
            if rows["at"].isna().all():
                style = "-." if line.endswith(" ovr") else ":"
                axes.axhline(factor * rows["score"].mean(), color=colour, linestyle=style, label=line)
                continue
            scores = (factor * rows["score"]).groupby(rows["at"])
            mean, error = scores.mean(), scores.sem().fillna(0)
            marker = "o" if len(mean) <= 24 else None
            axes.plot(mean.index, mean, canvas.dashes(line), marker=marker, color=colour, label=line)
            axes.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
        canvas.bound(axes, table.metric)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    canvas.legend(figure)
    return figure


def errors_and_ratios(table: ScoreTable) -> Figure:
    """A row for each dataset. A ratio that is infinite on some split is not drawn."""
    rows = table.rows.assign(training=100 * (1 - table.rows["training_score"]), test=100 * (1 - table.rows["score"]))
    error = "error, %" if table.metric == "accuracy" else f"100 − {metric_name(table.metric)}"
    measures = {"training": f"training {error}", "test": f"test {error}", "ratio": "r² / ρ²"}
    titles = [f"{canvas.short(name, 11)}: {title}" for name in table.mean.index for title in measures.values()]
    figure, panels = canvas.panels(titles, "degree, or greatest degree", "", columns=3)
    for k, (_, own) in enumerate(rows.groupby("dataset", sort=False)):
        for axes, measure in zip(panels[3 * k :], measures, strict=False):
            for line, each in own.dropna(subset="at").groupby("line", sort=False):
                mean = each.groupby("at")[measure].mean().replace(np.inf, np.nan)
                axes.plot(mean.index, mean, canvas.dashes(line), marker="o", color=each["colour"].iloc[0], label=line)
            if measure != "ratio" and METRICS[table.metric].is_share:
                canvas.bound(axes, table.metric)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if np.isfinite(own["ratio"]).any():
            canvas.logarithmic(panels[3 * k + 2], "y")
    canvas.legend(figure)
    return figure
