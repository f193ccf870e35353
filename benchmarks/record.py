"""Print a run's score tables as Markdown, with the paper's figures beside ours.

python benchmarks/record.py RESULTS_DIR
"""

import sys
from pathlib import Path

import pandas as pd

from dmckp.experiments.results import Results
from dmckp.report.scores import average_ranks, score_tables


def cell(mean: float, spread: float, paper: float) -> str:
    ours = f"{100 * mean:.2f}" + ("" if pd.isna(spread) else f" ± {100 * spread:.2f}")
    return ours + ("" if pd.isna(paper) else f" ({100 * paper:.2f})")


def main(folder: Path) -> None:
    for table in score_tables(Results.read(folder)):
        for one_vs_rest in (False, True):
            columns = [name for name in table.mean if name.endswith(" ovr") == one_vs_rest]
            if not columns:
                continue
            rows = [["dataset", *columns], ["---", *["---:"] * len(columns)]]
            for name in table.mean.index:
                parts = (frame.loc[name, columns] for frame in (table.mean, table.spread, table.paper))
                rows.append([name, *map(cell, *parts)])
            rows += [[name, "no public source", *[""] * (len(columns) - 1)] for name in table.sourceless]
            ranks = zip(table.ranks[columns], average_ranks(table.paper)[columns], strict=True)
            rows.append(["average rank", *(f"{ours:.2f} ({paper:.2f})" for ours, paper in ranks)])
            print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
