"""Store what the installed release makes, for later releases to open.

Run it in an empty folder, as `python pin.py CHECKOUT`, and commit that folder here under the release's commit.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from dmckp import (
    RBF,
    AutoMKLClassifier,
    AutoMKLRegressor,
    Evidence,
    MKLClassifier,
    MKLClassifierCV,
    MKLRegressor,
    Precomputed,
    join_views,
    load_model,
    open_cube,
)

EXPERIMENT = """\
name = "pinned"
protocol = { splits = 2 }
grid = { C = [1, 100], lam = [0, 0.5] }
table.mine = { path = "train.csv", target = "grade", drop = ["outcome"] }
method.knn = { estimator = "sklearn.neighbors.KNeighborsClassifier", grid = { n_neighbors = [5, 1] } }

[[study]]
datasets = ["zoo-like"]
methods = ["linear", "validation", "average", "rmkl", "easymkl", "evidence"]

[[study]]
datasets = ["mine"]
methods = ["easymkl", "mkl-heuristic", "rbf", "knn", "forest"]
decompositions = ["ovo", "ovr"]
protocol = { kind = "nested", folds = 2, inner_folds = 2 }
grid = { C = [1, 100], lam = [0, 0.5], depth = [1, 2, 3] }

[table.zoo-like]
path = "train.csv"
target = "outcome"
drop = ["grade", "size", "mass"]
"""
CATEGORIES, NUMBERS = ["colour", "shape", "smoker"], ["size", "mass"]


def table(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "colour": random.choice(["red", "green", "blue"], rows),
            "shape": random.choice(["round", "flat", "long", None], rows),
            "smoker": random.choice(["yes", "no"], rows),
            "size": random.normal(size=rows).round(2),
            "mass": np.where(random.random(rows) < 0.1, np.nan, random.gamma(2, 10, rows).round(1)),
        }
    )
    risk = frame["size"] + 2 * (frame["colour"] == "red") * (frame["smoker"] == "yes") + random.normal(0, 0.4, rows)
    return frame.assign(outcome=np.where(risk > 0.4, "ill", "well"), grade=np.digitize(risk, [-0.3, 0.8]))


def dmckp(line):
    command = [sys.executable, "-m", "dmckp", *line.split(), "--workers", "0", "--offline"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def outputs(model, *given):
    methods = ["predict", "decision_function", *["predict_proba"] * model.probability]
    return {name: getattr(model, name)(*given).tolist() for name in methods} | {"weights_": model.weights_.tolist()}


def pin_models():
    train, new, expected = pd.read_csv("train.csv"), pd.read_csv("new.csv"), {}
    for name, model, columns, target in [
        ("categorical", MKLClassifier(C=10, probability=True), CATEGORIES, "outcome"),
        ("numeric", MKLClassifier(learner=Evidence(), multiclass="ovr", probability=True), NUMBERS, "grade"),
        ("mixed", MKLClassifierCV(probability=True), CATEGORIES + NUMBERS, "grade"),
        ("views", MKLClassifier({"seen": CATEGORIES, "measured": (RBF(), NUMBERS)}), CATEGORIES + NUMBERS, "outcome"),
    ]:
        model.fit(train[columns], train[target]).save(f"{name}.model")
        expected[name] = outputs(model, new[columns])
        Path(f"{name}.csv").write_text(dmckp(f"predict {name}.model new.csv --scores"))
        if name == "categorical":
            model.rules(5).to_csv("rules.csv", index=False)
    size = np.concatenate([train["size"], new["size"]])
    kernels, n = np.array([1 + np.outer(size, size), np.exp(-abs(size - size[:, None]))]), len(train)
    model = MKLClassifier(Precomputed(normalise=True, identity=True)).fit(kernels[:, :n, :n], train["outcome"])
    model.save("precomputed.model")
    given = {"kernels": kernels[:, n:, :n], "diagonals": kernels.diagonal(axis1=1, axis2=2)[:, n:]}
    np.savez_compressed("precomputed.npz", **given)
    expected["precomputed"] = outputs(model, *given.values())
    Path("expected.json").write_text(json.dumps(expected))


def visits(rows, seed):
    """The table, with dates as Europe writes them and with a zone, a sequence, groups and a target of numbers."""
    random, frame = np.random.default_rng(seed), table(rows, seed)
    days, has_motif = random.integers(0, 700, rows), random.random(rows) < 0.5
    times = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(days + random.integers(0, 24, rows) / 24, "D")
    reads = ["".join(random.choice(list("ACGT"), 24)) + "GATTACA" * int(each) for each in has_motif]
    return frame.assign(
        day=times.strftime("%d/%m/%Y"),
        time=times.tz_convert("Etc/GMT-2").strftime("%Y-%m-%dT%H:%M:%S%z"),
        read=reads,
        ward=random.integers(0, 12, rows),
        cost=(3 * frame["size"] + days / 200 + 2 * has_motif + random.normal(0, 0.3, rows)).round(2),
    )


def pin_auto():
    """Each model is stored with the name of its table to predict, and with all that it answers there."""
    Path("auto").mkdir()
    train, new, columns = visits(80, seed=2), visits(10, seed=3), CATEGORIES + NUMBERS
    train.to_csv("auto/train.csv", index=False)
    new.to_csv("auto/new.csv", index=False)
    train, new, random = pd.read_csv("auto/train.csv"), pd.read_csv("auto/new.csv"), np.random.default_rng(4)
    for name, model, own, target, more in [
        ("classes", AutoMKLClassifier(), columns, "grade", {}),
        ("rules", AutoMKLClassifier(), CATEGORIES, "outcome", {}),
        ("numbers", AutoMKLRegressor(), columns, "cost", {}),
        ("dates", AutoMKLRegressor(), ["day", "time", "size"], "cost", {}),
        ("groups", AutoMKLRegressor(), columns, "cost", {"groups": train["ward"]}),
        ("leaves", AutoMKLClassifier(leaf_size=25), columns, "outcome", {}),
        ("sequences", AutoMKLRegressor(), ["read"], "cost", {}),
        ("sequences-beside", AutoMKLRegressor(), ["read", *columns], "cost", {}),
        ("regressor", MKLRegressor(), columns, "cost", {}),
    ]:
        model.fit(train[own], train[target], **more).save(f"auto/{name}.model")
    dmckp("fit auto/train.csv --target cost --drop read,outcome,grade --missing -1 --out auto/file.model")
    given = dict.fromkeys((path.stem for path in sorted(Path("auto").glob("*.model"))), "new.csv")

    both = pd.concat([train, new], ignore_index=True).rename("s{}".format)
    genes = pd.DataFrame(random.normal(size=(len(both), 30)), both.index).add_prefix("g").add(both["size"], axis=0)
    joined = join_views({"clinic": both[columns], "genes": genes.round(2).drop(["s3", "s85"])})
    AutoMKLClassifier().fit(joined[: len(train)], train["outcome"]).save("auto/views.model")
    joined[len(train) :].to_parquet("auto/views.parquet")

    expected = {}
    for name, file in (given | {"views": "views.parquet"}).items():
        model, X = load_model(f"auto/{name}.model"), new if file == "new.csv" else joined[len(train) :]
        methods = [each for each in ("predict", "predict_proba", "contributions") if hasattr(model, each)]
        expected[name] = {"table": file} | {each: getattr(model, each)(X).tolist() for each in methods}
    Path("auto/expected.json").write_text(json.dumps(expected))
    dmckp("run auto/train.csv --target cost --drop read,time --methods auto,evidence --splits 2 --out auto/run")
    for made in ("journal.lock", "report.html"):
        Path("auto/run", made).unlink(missing_ok=True)
    shutil.rmtree("auto/run/report")


def pin_run():
    Path("pinned.toml").write_text(EXPERIMENT)
    dmckp("run pinned.toml --out run --cache cubes --no-report")
    Path("run/journal.lock").unlink(missing_ok=True)
    (cube,) = Path("cubes").glob("*.zarr")
    np.savez_compressed("cube.npz", gram=open_cube(cube).values)


def pin_examples(checkout):
    """The Python that the release's docs show."""
    Path("examples").mkdir()
    for page in [checkout / "README.md", *checkout.glob("docs/*.md")]:
        if blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
            Path(f"examples/{page.stem}.txt").write_text("\n".join(blocks), encoding="utf-8")


if __name__ == "__main__":
    table(60, seed=0).to_csv("train.csv", index=False)
    table(12, seed=1).to_csv("new.csv", index=False)
    pin_models()
    pin_auto()
    pin_run()
    pin_examples(Path(sys.argv[1]))
