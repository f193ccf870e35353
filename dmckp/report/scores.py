"""The scores of each study: a table for each metric, with the paper's figures beside it."""

import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dmckp.experiments.results import NAME, Results, Row, name_of
from dmckp.report.colours import colour
from dmckp.report.ranking import Ranking, average_ranks, comparable, merits_of
from dmckp.report.wording import listed
from dmckp.settings.base import fingerprint
from dmckp.tasks.decomposition import DECOMPOSITIONS


@dataclass
class ScoreTable:
    """A study's scores by one metric, with datasets down and methods across."""

    name: str  # begins the names of its files
    results: Results  # of its own cells
    rows: pd.DataFrame  # the results that it sums up
    metric: str
    mean: pd.DataFrame
    spread: pd.DataFrame  # the standard deviation over the splits; NaN where there is one
    paper: pd.DataFrame  # NaN where the paper has no figure
    sourceless: list[str]

    @cached_property
    def merits(self) -> pd.DataFrame:
        return merits_of(self.mean, self.metric)

    @property
    def ranks(self) -> pd.Series:
        return average_ranks(comparable(self.merits)).dropna()

    @property
    def ranking(self) -> Ranking:
        return Ranking(self.rows.dropna(subset="score"))

    @cached_property
    def colours(self) -> dict[str, str]:
        return dict(zip(self.rows["column"], self.rows["colour"], strict=True))

    @cached_property
    def skipped(self) -> set[tuple[str, str]]:
        """The datasets and columns where a method does not serve."""
        columns = self.rows.groupby("method")["column"].unique()
        unserved = self.results.manifest.get("not_served", [])
        return {(each["dataset"], column) for each in unserved for column in columns.get(each["method"], [])}

    def with_methods(self, details: pd.DataFrame) -> pd.DataFrame:
        """Another of the results' tables, such as the weights, with each row's column, base and colour."""
        cells = self.rows[[*NAME, "column", "base", "colour"]]
        return details.astype(cells.dtypes[NAME].to_dict()).merge(cells, on=NAME)

    def tests(self, dataset: str) -> dict[str, list[Row]]:
        """By column, the best first, what each split's record says of its test rows."""
        rows = self.rows[self.rows["dataset"] == dataset]
        order = self.merits.loc[dataset].dropna().sort_values(ascending=False, kind="stable").index
        return {column: [each["test"] for each in rows["record"][rows["column"] == column]] for column in order}


@dataclass
class Section:
    """One study."""

    name: str  # begins the names of its files
    study: Row
    tables: list[ScoreTable]
    ranking: Ranking  # over all its metrics

    @property
    def title(self) -> str:
        return self.study["title"] or listed(self.study["datasets"], 4)

    @property
    def is_figure(self) -> bool:
        return is_figure(self.study)

    @property
    def notes(self) -> list[str]:
        is_once = self.study["preprocess"] == "table"
        return ["Scaling was fitted once on each whole table, without its labels."] * is_once


def is_figure(study: Row) -> bool:
    """Whether it has too many rows or columns to be read as a table."""
    return bool(study["each_depth"] or study["each_pair"])


def sections(results: Results) -> list[Section]:
    """A section for each study that has a finished cell."""
    if not results.finished:
        return []
    cells, studies, found = _cells(results), results.manifest["experiment"]["studies"], []
    for number, study in enumerate(studies):
        if (rows := cells[[number in each for each in cells["studies"]]]).empty:
            continue
        rows, stem = _with_columns(rows, study), study["name"] or f"study{number + 1}" * (len(studies) > 1)
        name, groups = f"{stem}-" * bool(stem), rows.groupby("metric", sort=False)
        tables = [_table(name + f"{metric}-" * (len(groups) > 1), study, own, results) for metric, own in groups]
        found.append(Section(name, study, tables, Ranking(_spread_out(rows).dropna(subset="score"))))
    return found


def _cells(results: Results) -> pd.DataFrame:
    """The scores, and all else that the report needs to know of each cell."""
    manifest, rows, records = results.manifest, results.scores(), [record for _, record in results.finished]
    planned = {name_of(cell): cell for cell in manifest["cells"]}
    cells = [planned[name] for name in rows[NAME].itertuples(index=False, name=None)]
    # By the plan, so that a colour does not change as a run goes on.
    methods = list(dict.fromkeys(cell["method"].partition("@")[0] for cell in manifest["cells"]))
    rows = rows.assign(
        score=rows["score"].astype(float),
        record=records,
        studies=[cell["studies"] for cell in cells],
        colour=[colour(methods.index(cell["method"].partition("@")[0])) for cell in cells],
        base=[cell.get("called", cell["method"]).partition("@")[0] for cell in cells],
        log_loss=np.array([record.get("log_loss") for record in records], float),
        test=[fingerprint(np.sort(record["test"]["rows"])) for record in records],
        test_ratio=[_test_ratio(manifest, *each) for each in zip(cells, records, strict=True)],
    )
    repeat = rows.groupby(["dataset", "method", "decomposition", "test"]).cumcount()  # as a tiny table may have
    return rows.assign(test=rows["test"] + "-" + repeat.astype(str))


def protocol_of(manifest: Row, cell: Row) -> str:
    """A comparison's studies join those of several runs, so there each cell names its own."""
    return cell.get("protocol") or manifest["experiment"]["studies"][cell["studies"][0]]["protocol"]["kind"]


def _test_ratio(manifest: Row, cell: Row, record: Row) -> float:
    """Test rows for each training row. A hold-out keeps as many again for validation, and never trains on them."""
    dataset, tested = manifest["datasets"][cell["dataset"]], len(record["test"]["rows"])
    is_holdout = protocol_of(manifest, cell) == "holdout" and not dataset["first_test_row"]
    return tested / max(dataset["shape"][0] - tested * (2 if is_holdout else 1), 1)


def _with_columns(rows: pd.DataFrame, study: Row) -> pd.DataFrame:
    """Adds each row's column in a score table; and the line and the depth of a name like easymkl@3."""
    method, decomposition = rows["method"].astype(str), rows["decomposition"].astype(str)
    is_named = bool(study["published"]) or (decomposition == "ovr").any()  # one-vs-one alone goes without saying
    suffix = (" " + decomposition).where(decomposition.isin(DECOMPOSITIONS) & is_named, "")
    line, depth = method.str.replace(r"@\d+$", "", regex=True), method.str.extract(r"@(\d+)$")[0].astype(float)
    return rows.assign(column=method + suffix, line=line + suffix, at=depth)


def _spread_out(rows: pd.DataFrame) -> pd.DataFrame:
    """Among multiclass sets, a binary one or a regression counts under each decomposition."""
    is_whole = rows["decomposition"].isin(["binary", "regression"])
    columns = rows[~is_whole].groupby("method")["column"].unique()
    if columns.empty or not is_whole.any():
        return rows
    spread_out = rows["method"].map(columns).where(is_whole).fillna(rows["column"])
    return rows.assign(column=spread_out).explode("column", ignore_index=True)


def _table(name: str, study: Row, rows: pd.DataFrame, results: Results) -> ScoreTable:
    own = Results(results.manifest, [results.finished[k] for k in rows.index])
    rows = _spread_out(rows)
    mean, spread = mean_and_spread(rows, "score")
    paper = _published(study["published"]).reindex_like(mean)
    sourceless = [each for each in study["datasets"] if each in results.manifest["no_public_source"]]
    return ScoreTable(name, own, rows, rows["metric"].iloc[0], mean, spread, paper, sourceless)


def mean_and_spread(rows: pd.DataFrame, measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    grouped = rows.groupby(["dataset", "column"])[measure]
    order = {"index": rows["dataset"].unique(), "columns": rows["column"].unique()}
    spread = grouped.std(ddof=0).where(grouped.count() > 1)
    return grouped.mean().unstack().reindex(**order), spread.unstack().reindex(**order)


def _published(paper: str | None) -> pd.DataFrame:
    papers = tomllib.loads((Path(__file__).parent / "published.toml").read_text(encoding="utf-8"))
    table = papers.get(paper or "", {"columns": [], "datasets": {}})
    rows = {name: [(*cell, None)[0] for cell in cells] for name, cells in table["datasets"].items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=table["columns"], dtype=float)
