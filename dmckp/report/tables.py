"""The report's tables, as cells that the terminal, HTML, Markdown and LaTeX each set in their own way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from dmckp.report.scores import ScoreTable, average_ranks
from dmckp.tasks import METRICS

if TYPE_CHECKING:
    from dmckp.report.significance import Comparison

_MOST_COLUMNS = 5  # a wider table comes in two parts, one for each decomposition


class Entry(NamedTuple):
    text: str
    bold: bool = False
    aside: str = ""  # set lighter, after the text


@dataclass
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[Entry]]
    left: int = 1  # so many columns are aligned left


def metric_name(metric: str) -> str:
    return metric.upper().replace("R2", "R²") if len(metric) <= 4 else metric.replace("_", " ")


def shown(metric: str) -> tuple[str, int]:
    """Its name with its unit, and the factor to that unit."""
    return (f"{metric_name(metric)} in %", 100) if METRICS[metric].is_share else (metric_name(metric), 1)


def score_parts(table: ScoreTable, differences: bool) -> Iterator[Table]:
    """The best mean of each dataset is bold."""
    columns = list(table.mean.columns)
    one_vs_rest = [name for name in columns if name.endswith(" ovr") and len(columns) > _MOST_COLUMNS]
    title = f"Test {shown(table.metric)[0]}, mean ± standard deviation"
    if table.paper.notna().any(axis=None):
        title += " (the paper's mean, and ours less that)" if differences else " (the paper's mean)"
    ranks, paper_ranks = table.ranks, average_ranks(table.paper)
    for suffix, part in (("", [name for name in columns if name not in one_vs_rest]), ("-ovr", one_vs_rest)):
        rows = [[Entry(name), *(_score(table, name, each, differences) for each in part)] for name in table.mean.index]
        rows += [[Entry(name), Entry("no public source"), *[Entry("")] * (len(part) - 1)] for name in table.sourceless]
        if ranks.notna().all():
            beside = {name: f"({rank:.2f})" for name, rank in paper_ranks.dropna().items()}
            entries = [Entry(f"{ranks[name]:.2f}", ranks[name] == ranks.min(), beside.get(name, "")) for name in part]
            rows.append([Entry("average rank"), *entries])
        if part:
            yield Table(f"{table.name}scores{suffix}", title, ["dataset", *part], rows)


def _score(table: ScoreTable, dataset: str, column: str, differences: bool) -> Entry:
    mean, spread, paper = (
        shown(table.metric)[1] * each.at[dataset, column] for each in (table.mean, table.spread, table.paper)
    )
    if pd.isna(mean):
        return Entry("-")
    # Errors get four digits, as many as percentages have.
    places = (
        2 if METRICS[table.metric].is_share else 3 - math.floor(math.log10(table.mean.loc[dataset].abs().min() or 1))
    )
    places = 3 if table.metric == "r2" else max(places, 0)
    text = f"{mean:.{places}f}" + ("" if pd.isna(spread) else f" ± {spread:.{places}f}")
    merits = table.merits.loc[dataset]
    aside = f"({paper:.2f}, {round(mean - paper, 2) + 0:+.2f})" if differences else f"({paper:.2f})"
    return Entry(text, merits[column] >= merits.max() - 1e-12, "" if pd.isna(paper) else aside)


def pairwise(name: str, comparison: "Comparison", alpha: float) -> Table:
    rows = []
    for pair in comparison.pairs.itertuples():
        record = f"{pair.wins} / {pair.ties} / {pair.losses}"
        texts = [pair.better, pair.worse, record, f"{pair.p:.2g}"]
        rows.append([*map(Entry, texts), Entry(f"{pair.holm:.2g}", pair.differ)])
    title = f"Wilcoxon signed-rank tests over {comparison.datasets} datasets; bold pairs differ at {alpha}"
    return Table(f"{name}tests", title, ["better rank", "worse rank", "wins / ties / losses", "p", "Holm p"], rows, 2)


def times(table: ScoreTable) -> Table:
    seconds = table.rows.pivot_table("seconds", "dataset", "column", "sum").reindex_like(table.mean)
    lines = [*seconds.iterrows(), ("total", seconds.sum())]
    rows = [[Entry(name), *(Entry("-" if pd.isna(each) else f"{each:,.2f}") for each in line)] for name, line in lines]
    return Table(f"{table.name}times", "Seconds of one core, over all splits", ["dataset", *seconds.columns], rows)
