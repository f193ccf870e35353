"""Results as a run prints them."""

from collections import defaultdict

import numpy as np
import pandas as pd
from rich.text import Text

from dmckp import console
from dmckp.experiments.results import Results
from dmckp.fitting.doubts import constant_score
from dmckp.report.scores import score_tables
from dmckp.report.tables import Entry, score_parts
from dmckp.tasks import METRICS


def print_summary(results: Results) -> None:
    for scores in score_tables(results):
        if scores.is_figure:
            print(f"{scores.study['title'] or scores.name.rstrip('-') or 'Curves'}: see the report.")
            continue
        for table in score_parts(scores, differences=False):
            console.print_table(table.header, [list(map(_styled, row)) for row in table.rows], table.title)
        for note in scores.notes:
            print(note)
    for line in caveats(results):
        console.say(line)


def caveats(results: Results) -> list[str]:
    """Everything that was skipped, failed, did not converge or was flagged."""
    lines = [f"Skipped: {reason}" for reason in results.manifest["skipped"].values()]
    lines += [f"Left out: {name} has no public source." for name in results.manifest["no_public_source"]]
    if (done := len(results.finished)) < (planned := len(results.manifest["cells"])):
        lines.append(f"Incomplete: {done:,} of {planned:,} cells are done, so means may be over different splits.")
    failures = pd.DataFrame(results.manifest["failures"], columns=["dataset", "method", "reason"])
    for (dataset, reason), rows in failures.groupby(["dataset", "reason"], sort=False):
        lines.append(f"Failed: {len(rows)} cells of {dataset} ({', '.join(rows['method'].unique())}): {reason}")
    scores = results.scores()
    for dataset, rows in scores[~scores["converged"].astype(bool)].groupby("dataset", sort=False):
        lines.append(f"Not converged: {len(rows)} cells of {dataset}. candidates.csv shows at which settings.")
    lines += _no_better_than_constant(results)
    if flagged := int((scores["flags"] != "").sum()):
        lines.append(f'Flagged: {flagged} cells. See the column "flags" of results.csv.')
    return lines


def why_unscored(results: Results) -> str:
    if not results.finished:
        return "Every dataset was left out, or every cell failed, as said above."
    return "The test rows of every split lack a class, or have one value. Add rows, or use --metric accuracy or rmse."


def _no_better_than_constant(results: Results) -> list[str]:
    """On the test rows, over all splits."""
    gains: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, record in results.finished:
        labels, metric = np.array(record["test"]["labels"]), METRICS[record["metric"]]
        constant = constant_score(results.task(name["dataset"]), metric, labels, labels)
        unit = constant if metric.sign < 0 and constant else 1  # an error is in the target's units
        gains[name["dataset"]][name["method"]].append(metric.sign * (record["score"] - constant) / unit)
    poor = {name: [method for method, each in own.items() if np.mean(each) <= 1e-3] for name, own in gains.items()}
    return [f"No better than a constant on {name}: {', '.join(each[:8])}." for name, each in poor.items() if each]


def _styled(entry: Entry) -> Text:
    return Text.assemble((entry.text, "bold" if entry.bold else ""), (f" {entry.aside}" * bool(entry.aside), "dim"))
