"""report.html, and the folder of its tables and figures."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from dmckp.experiments.results import Results, report_files
from dmckp.report import canvas, curves, diagrams, markup, pairs, significance, tables, weights
from dmckp.report.predictions import against_truth
from dmckp.report.scores import ScoreTable, score_tables
from dmckp.report.tables import Table
from dmckp.report.terminal import caveats
from dmckp.runtime import files
from dmckp.settings import to_json
from dmckp.tasks import Regression


@dataclass
class Picture:
    name: str  # of its files
    caption: str
    figure: Figure | None  # None where the results have nothing for it


@dataclass
class Heading:
    text: str
    level: int = 3


Part = Heading | Table | Picture | str


def write_report(results: Results, folder: Path) -> Path:
    """The page holds all that it shows. The files beside it are for papers."""
    shown, before = [], report_files(folder)
    with canvas.styled():
        for part in _parts(results):
            image = None
            if isinstance(part, Table):
                part.title += " (of an incomplete run)" * (len(results.finished) < len(results.manifest["cells"]))
                files.write_bytes(folder / "report" / f"{part.name}.md", markup.markdown(part).encode())
                files.write_bytes(folder / "report" / f"{part.name}.tex", markup.latex(part).encode())
            elif isinstance(part, Picture):
                if part.figure is None:
                    continue
                contents = {kind: canvas.rendered(part.figure, kind) for kind in ("png", "pdf")}
                for kind, content in contents.items():
                    files.write_bytes(folder / "report" / f"{part.name}.{kind}", content)
                image = base64.b64encode(contents["png"]).decode()
            shown.append((type(part).__name__, part, image))
    manifest = results.manifest
    pages = jinja2.Environment(loader=jinja2.PackageLoader("dmckp.report", "."), autoescape=True, trim_blocks=True)
    page = pages.get_template("page.html").render(
        stamp=results.stamp,
        manifest=manifest,
        done=len(results.finished),
        caveats=caveats(results),
        flags=_flags(results.scores()),
        parts=shown,
        settings=to_json({key: each for key, each in manifest.items() if key != "cells"}, indent=1, ensure_ascii=False),
    )
    files.write_bytes(folder / "report.html", page.encode(errors="replace"))
    for stale in before - report_files(folder):  # an old table must not be taken for a new one
        stale.unlink(missing_ok=True)
    return folder / "report.html"


def _parts(results: Results) -> Iterator[Part]:
    if row := results.manifest["experiment"]["hierarchy"]:
        yield Heading("The hierarchy of conjunctions", 2)
        yield Picture(
            "hierarchy", "The filled conjunctions are those that this row satisfies.", diagrams.hierarchy(row)
        )
    candidates, learned = results.candidates(), results.weights()
    for table in score_tables(results):
        names = table.study["datasets"]
        yield Heading(
            table.study["title"] or ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4), 2
        )
        if table.study["each_depth"]:
            yield _depth_picture(table)
        elif table.study["each_pair"]:
            figure = pairs.by_pair(table.own(candidates), table.own(learned), results.manifest["datasets"])
            caption = "γ is chosen by the mean validation score; of equals, the least. Colours stand for that γ."
            yield Picture(f"{table.name}pairs", caption, figure) if figure else "This needs rbf, and a learner."
        else:
            yield from _comparison(table, table.own(candidates), table.own(learned))
        if table.metric in Regression.metrics and table.mean.notna().any(axis=None):
            yield Heading("Predictions")
            caption = "The test rows of all splits, or a sample of them, for the method with the best mean."
            yield Picture(f"{table.name}predictions", caption, against_truth(table, table.own(results.predictions())))
        yield from table.notes


def _depth_picture(table: ScoreTable) -> Picture:
    splits = table.rows["split"].nunique()
    if table.study["measures"] and "ratio" in table.rows:
        caption = f"Means over {splits} splits. The ratio is left out where it is infinite: the classes' hulls overlap."
        return Picture(f"{table.name}ratios", caption, curves.errors_and_ratios(table))
    caption = f"Mean and standard error over {splits} splits. All other settings are validated at each depth."
    return Picture(f"{table.name}depths", caption, curves.by_depth(table))


def _comparison(table: ScoreTable, candidates: pd.DataFrame, learned: pd.DataFrame) -> Iterator[Part]:
    yield from tables.score_parts(table, differences=True)
    yield Heading("Do the methods differ?")
    if comparison := significance.compare(table.merits):
        if comparison.friedman:
            statistic, p = comparison.friedman
            verdict = "they differ" if p < significance.ALPHA else "no difference is shown"
            yield f"Friedman's test over {comparison.datasets} datasets: χ² = {statistic:.2f}, p = {p:.2g}; {verdict}."
        caption = "Average ranks, the best on the left. A thick bar joins methods that the tests do not tell apart."
        yield Picture(f"{table.name}ranks", caption, diagrams.critical_difference(comparison))
        yield tables.pairwise(table.name, comparison, significance.ALPHA)
        methods = len(comparison.ranks)
        if comparison.datasets < (fewest := significance.fewest_datasets_to_differ(methods)):
            yield (
                f"With {methods} methods and fewer than {fewest} datasets no pair can differ at {significance.ALPHA}, "
                "however clear its scores are."
            )
    else:
        yield (
            f"A test needs two methods on {significance.FEWEST_DATASETS} datasets or more. The splits of one dataset "
            "share their rows, and so are no independent trials."
        )
    if figure := weights.by_dataset(learned):
        yield Heading("Learned weights")
        caption = "The mean over splits and binary tasks; a band is their range. The cross at I is the identity kernel."
        yield Picture(f"{table.name}weights", caption, figure)
    yield Heading("Validation curves")
    for setting, symbol in curves.SETTINGS.items():
        caption = f"Against {symbol}: the best score over the other settings, as a mean over the splits."
        yield Picture(
            f"{table.name}validation-{setting}", caption, curves.validation(candidates, setting, table.metric)
        )
    yield Heading("Time")
    yield tables.times(table)


def _flags(scores: pd.DataFrame) -> list[str]:
    flagged = scores[scores["flags"] != ""].groupby(["dataset", "flags"], sort=False)["method"]
    return [f"{name}: {flags} ({len(rows)} cells: {', '.join(rows.unique()[:8])})" for (name, flags), rows in flagged]
