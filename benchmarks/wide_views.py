"""A default fit of 500 samples × 50,000 features in three files: python benchmarks/wide_views.py FOLDER

The numbers have all 17 digits. One file has the samples as its columns. Eight columns tell of the target.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measured

WIDTHS = {"mrna": 20_000, "methylation": 20_000, "cnv": 10_000}

if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    random, ids = np.random.default_rng(0), pd.Index([f"S{k}" for k in range(500)], name="sample")
    views = {name: pd.DataFrame(random.normal(size=(500, p)), ids).add_prefix(name) for name, p in WIDTHS.items()}
    level = sum(views[name].iloc[:, :4].sum(axis=1) for name in ("mrna", "methylation"))
    pd.Series(np.where(level > 0, "case", "control"), ids, name="state").to_csv(folder / "labels.csv")
    for name, view in views.items():
        (view.T if name == "mrna" else view).to_csv(folder / f"{name}.csv")
    flags = [f"--view={name}={folder / name}.csv" for name in views]
    usage = measured("fit", folder / "labels.csv", "--target", "state", *flags, "--out", folder / "model")
    print(f"{usage.output}{usage}")
