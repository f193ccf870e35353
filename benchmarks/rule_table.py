"""A categorical table of any size, as CSV: python benchmarks/rule_table.py ROWS"""

import sys

import numpy as np
import pandas as pd


def rule_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Twenty columns of four values; three conjunctions decide, and 5% of the labels are flipped."""
    random = np.random.default_rng(seed)
    x = random.integers(4, size=(rows, 20))
    rule = ((x[:, 0] == 0) & (x[:, 1] <= 1)) | ((x[:, 2] == 1) & (x[:, 3] <= 2))
    rule |= (x[:, 4] <= 1) & (x[:, 5] >= 2) & (x[:, 6] != 0)
    table = pd.DataFrame(np.array(list("abcd"))[x], columns=[f"c{k}" for k in range(20)])
    return table.assign(label=np.where(rule ^ (random.random(rows) < 0.05), "yes", "no"))


if __name__ == "__main__":
    rule_table(int(sys.argv[1])).to_csv(sys.stdout, index=False)
