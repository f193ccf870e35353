"""Fail unless two runs' folders hold the same scores."""

import sys
from pathlib import Path

import pandas as pd


def scores(folder: str) -> pd.Series:
    table = pd.read_csv(Path(folder) / "results.csv")
    return table.set_index(["dataset", "method", "decomposition", "split"])["score"].sort_index()


if __name__ == "__main__":
    expected, found = map(scores, sys.argv[1:])
    if expected.empty or expected.isna().any():
        sys.exit(f"{sys.argv[1]} lacks scores to compare with.")
    pd.testing.assert_series_equal(found, expected, check_exact=True)
    print(f"ok: {sys.argv[2]} has the same {len(found)} scores as {sys.argv[1]}")
