"""The score table of each study, with the paper's figures beside it."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dmckp.experiments.results import Results


@dataclass
class ScoreTable:
    """Datasets down and methods across."""

    metric: str
    mean: pd.DataFrame
    spread: pd.DataFrame  # the standard deviation over the splits; NaN where there is one
    paper: pd.DataFrame  # NaN where the paper has no figure
    paper_spread: pd.DataFrame
    sourceless: list[str]
    notes: list[str]

    @property
    def ranks(self) -> pd.Series:
        return average_ranks(self.mean)


def average_ranks(scores: pd.DataFrame) -> pd.Series:
    """Over the datasets that every method has. Methods that tie share their ranks."""
    return scores.dropna().round(12).rank(axis=1, ascending=False).mean()


def score_tables(results: Results) -> list[ScoreTable]:
    scores = results.scores()
    tables = []
    for study in results.manifest["experiment"]["studies"]:
        own = scores[scores["dataset"].isin(study["datasets"]) & scores["method"].isin(study["methods"])]
        sourceless = [name for name in study["datasets"] if name in results.manifest["no_public_source"]]
        tables += [_table(study, rows, sourceless) for _, rows in own.groupby("metric", sort=False)]
    return tables


def _table(study: dict[str, Any], rows: pd.DataFrame, sourceless: list[str]) -> ScoreTable:
    column = rows["method"].where(rows["decomposition"] == "binary", rows["method"] + " " + rows["decomposition"])
    grouped = rows.assign(column=column).groupby(["dataset", "column"])["score"]
    order = {"index": rows["dataset"].unique(), "columns": column.unique()}
    mean = grouped.mean().unstack().reindex(**order)
    spread = grouped.std(ddof=0).where(grouped.count() > 1).unstack().reindex(**order)
    paper, paper_spread = (_published(study["published"], k).reindex(**order) for k in (0, 1))
    notes = ["Scaling was fitted once on each whole table, without its labels."] * (study["preprocess"] == "table")
    return ScoreTable(rows["metric"].iloc[0], mean, spread, paper, paper_spread, sourceless, notes)


def _published(paper: str | None, position: int) -> pd.DataFrame:
    papers = tomllib.loads((Path(__file__).parent / "published.toml").read_text(encoding="utf-8"))
    table = papers.get(paper or "", {"columns": [], "datasets": {}})
    rows = {name: [(*cell, None, None)[position] for cell in cells] for name, cells in table["datasets"].items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=table["columns"], dtype=float)
