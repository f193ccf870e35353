"""The score table of each study, with the paper's figures beside it."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dmckp.experiments.results import NAME, Results
from dmckp.tasks import METRICS
from dmckp.tasks.decomposition import DECOMPOSITIONS


@dataclass
class ScoreTable:
    """Datasets down and methods across."""

    name: str  # begins the names of its files
    study: dict[str, Any]
    rows: pd.DataFrame  # the results that it sums up
    metric: str
    mean: pd.DataFrame
    spread: pd.DataFrame  # the standard deviation over the splits; NaN where there is one
    paper: pd.DataFrame  # NaN where the paper has no figure
    sourceless: list[str]
    notes: list[str]

    @property
    def merits(self) -> pd.DataFrame:
        """The means, such that more is better. Errors are in each target's units, so only their ratios compare."""
        return self.mean if METRICS[self.metric].sign > 0 else -np.log(self.mean + 1e-300)

    @property
    def ranks(self) -> pd.Series:
        return average_ranks(self.merits)

    @property
    def is_figure(self) -> bool:
        """Whether it has too many rows or columns to be read as a table."""
        return bool(self.study["each_depth"] or self.study["each_pair"])

    def own(self, details: pd.DataFrame) -> pd.DataFrame:
        """The rows of another of the results' tables, such as the weights, that belong to these cells."""
        cells = self.rows[[*NAME, "column", "base"]]
        return details.astype(cells.dtypes[NAME].to_dict()).merge(cells, on=NAME)


def average_ranks(scores: pd.DataFrame) -> pd.Series:
    """Over the datasets that every method has. Methods that tie share their ranks."""
    return scores.dropna().round(12).rank(axis=1, ascending=False).mean()


def score_tables(results: Results) -> list[ScoreTable]:
    """One for each study and metric."""
    scores, studies = with_columns(results.scores()), results.manifest["experiment"]["studies"]
    members = {tuple(cell[key] for key in NAME): cell["studies"] for cell in results.manifest["cells"]}
    belongs = [members[name] for name in scores[NAME].itertuples(index=False, name=None)]
    tables = []
    for number, study in enumerate(studies, 1):
        is_own = np.array([number - 1 in each for each in belongs], bool)
        sourceless = [name for name in study["datasets"] if name in results.manifest["no_public_source"]]
        groups = scores[is_own].groupby("metric", sort=False)
        for metric, rows in groups:
            stems = [study["name"] or f"study{number}" * (len(studies) > 1), metric * (len(groups) > 1)]
            tables.append(_table("".join(f"{stem}-" for stem in stems if stem), study, rows, sourceless))
    return tables


def with_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds each row's column in a score table; and the method and the depth of a name like easymkl@3."""
    method = rows["method"].astype(str)
    suffix = (" " + rows["decomposition"].astype(str)).where(rows["decomposition"].isin(DECOMPOSITIONS), "")
    base, depth = method.str.replace(r"@\d+$", "", regex=True), method.str.extract(r"@(\d+)$")[0].astype(float)
    return rows.assign(column=method + suffix, base=base, line=base + suffix, at=depth)


def _table(name: str, study: dict[str, Any], rows: pd.DataFrame, sourceless: list[str]) -> ScoreTable:
    # Among multiclass sets, a binary one counts under each decomposition.
    columns = rows[rows["decomposition"] != "binary"].groupby("method")["column"].unique()
    if len(columns) and (is_binary := rows["decomposition"] == "binary").any():
        spread_out = rows["method"].map(columns).where(is_binary).fillna(rows["column"])
        rows = rows.assign(column=spread_out).explode("column", ignore_index=True)
    grouped = rows.groupby(["dataset", "column"])["score"]
    order = {"index": rows["dataset"].unique(), "columns": rows["column"].unique()}
    mean = grouped.mean().unstack().reindex(**order)
    spread = grouped.std(ddof=0).where(grouped.count() > 1).unstack().reindex(**order)
    paper = _published(study["published"]).reindex(**order)
    notes = ["Scaling was fitted once on each whole table, without its labels."] * (study["preprocess"] == "table")
    return ScoreTable(name, study, rows, rows["metric"].iloc[0], mean, spread, paper, sourceless, notes)


def _published(paper: str | None) -> pd.DataFrame:
    papers = tomllib.loads((Path(__file__).parent / "published.toml").read_text(encoding="utf-8"))
    table = papers.get(paper or "", {"columns": [], "datasets": {}})
    rows = {name: [(*cell, None)[0] for cell in cells] for name, cells in table["datasets"].items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=table["columns"], dtype=float)
