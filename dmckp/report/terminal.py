"""Results as a run prints them."""

import pandas as pd
from rich.text import Text

from dmckp import console
from dmckp.experiments.results import Results
from dmckp.report.scores import ScoreTable, average_ranks, score_tables

_MOST_COLUMNS = 5  # a wider table is printed in two parts, one for each decomposition


def print_summary(results: Results) -> None:
    for table in score_tables(results):
        columns = list(table.mean.columns)
        one_vs_rest = [name for name in columns if name.endswith(" ovr") and len(columns) > _MOST_COLUMNS]
        for part in ([name for name in columns if name not in one_vs_rest], one_vs_rest):
            if part:
                _print_scores(table, part)
        for note in table.notes:
            print(note)
    for line in caveats(results):
        console.say(line)


def caveats(results: Results) -> list[str]:
    """Everything that was skipped, failed, did not converge or was flagged."""
    lines = [f"Skipped: {reason}" for reason in results.manifest["skipped"].values()]
    failures = pd.DataFrame(results.manifest["failures"], columns=["dataset", "method", "reason"])
    for (dataset, reason), rows in failures.groupby(["dataset", "reason"], sort=False):
        lines.append(f"Failed: {len(rows)} cells of {dataset} ({', '.join(rows['method'].unique())}): {reason}")
    scores = results.scores()
    for dataset, rows in scores[~scores["converged"].astype(bool)].groupby("dataset", sort=False):
        lines.append(f"Not converged: {len(rows)} cells of {dataset}. candidates.csv shows at which settings.")
    if flagged := int((scores["flags"] != "").sum()):
        lines.append(f'Flagged: {flagged} cells. See the column "flags" of results.csv.')
    return lines


def _print_scores(table: ScoreTable, columns: list[str]) -> None:
    has_paper = bool(table.paper.notna().any(axis=None))
    rows: list[list[Text | str]] = []
    for dataset, means in table.mean.iterrows():
        cells: list[Text | str] = [dataset]
        for name in columns:
            mean, spread, paper = means[name], table.spread.at[dataset, name], table.paper.at[dataset, name]
            text = "-" if pd.isna(mean) else f"{100 * mean:.2f}" + ("" if pd.isna(spread) else f" ± {100 * spread:.2f}")
            cell = Text(text, "bold" if mean >= means.max() - 1e-12 else "")
            if has_paper:
                cell.append(" (  -  )" if pd.isna(paper) else f" ({100 * paper:.2f})", "dim not bold")
            cells.append(cell)
        rows.append(cells)
    rows += [[name, "no public source"] for name in table.sourceless]
    ranks, paper_ranks = table.ranks, average_ranks(table.paper)
    if ranks.notna().all():
        beside = {name: f" ({rank:.2f})" for name, rank in paper_ranks.dropna().items()}
        rows.append(["average rank", *(f"{ranks[name]:.2f}{beside.get(name, '')}" for name in columns)])
    metric = "AUC" if table.metric == "auc" else table.metric.replace("_", " ")
    title = f"Test {metric} in %, mean ± standard deviation" + " (the paper's mean)" * has_paper
    console.print_table(["dataset", *columns], rows, title)
