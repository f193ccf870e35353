"""Views from files."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import linear_kernel

from dmckp.cli import main
from tests.samples import omics

pytestmark = pytest.mark.filterwarnings("always::UserWarning")
VIEWS, LEVEL = omics(80)
IDS, LABELS = LEVEL.index, pd.Series(np.where(LEVEL > 0, "ill", "well"), LEVEL.index, name="state")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LABELS[:60].to_csv("labels.csv")
    VIEWS["rna"].T.rename_axis("gene").to_csv("rna.tsv", sep="\t")
    VIEWS["protein"].sample(frac=1, random_state=0).to_csv("protein.csv")
    pd.DataFrame(cdist(*[VIEWS["protein"][["p0"]]] * 2), IDS, IDS).to_csv("distances.csv")
    np.save("kernel.npy", linear_kernel(VIEWS["rna"].iloc[:, :3]))
    Path("kernel.ids").write_text("\n".join(IDS))


def dmckp(line, code=0):
    runtime = [] if line.startswith(("explain", "cube")) else ["--workers", "0"]
    result = CliRunner().invoke(main, [*line.split(), *runtime], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def predicted(line):
    return pd.read_csv(io.StringIO(dmckp(line).stdout), index_col=0)["prediction"]


@pytest.mark.parametrize("flags", ["", "--learner easymkl --C 10 --lam 0.5"])
@pytest.mark.parametrize("views", ["rna=rna.tsv protein=protein.csv", "k=kernel.npy d=distances.csv"])
def test_fit_and_predict(views, flags):
    views = " ".join(f"--view {each}" for each in views.split())
    said = dmckp(f"fit labels.csv --target state --key sample {views} {flags} --out model").stderr
    assert "Of 60 samples" in said and "has 60 (and 20 others, unused)" in said
    found = predicted(f"predict model {views}")
    assert (found[IDS[60:]] == LABELS[60:]).mean() >= (0.6 if flags else 0.8)
    LABELS[:59:-1].to_csv("new.csv")
    assert predicted(f"predict model new.csv {views}").equals(found[IDS[:59:-1]])


def test_a_view_may_be_left_out_but_not_misnamed():
    dmckp("fit labels.csv --target state --view rna=rna.tsv --view protein=protein.csv --out model")
    assert "80 lack 'protein'" in dmckp("predict model --view rna=rna.tsv").stderr
    assert "rna" in dmckp("predict model --view mrna=rna.tsv", 2).stderr
    assert "--view rna=FILE --view protein=FILE" in dmckp("predict model protein.csv", 2).stderr
    assert "rna/r" in dmckp("explain model --view rna=rna.tsv --view protein=protein.csv --row 3").stdout


def test_explain_shows_what_each_view_is_worth():
    dmckp("fit labels.csv --target state --view rna=rna.tsv --view d=distances.csv --out model")
    said = dmckp("explain model").stdout
    assert "alone" in said and "without" in said and "rna/r0" in said and "d/P0" not in said
    assert "kernel PCA" in Path("model.html").read_text("utf-8")


def test_ready_kernels_alone_make_a_benchmark_and_its_report():
    shutil.copytree(dmckp("cube import kernel.npy --workers 0").stdout.strip(), "kernel.zarr")
    dmckp("run labels.csv --target state --view k=kernel.zarr --view d=distances.csv --splits 2 --out out --report")
    assert {"auto", "average", "easymkl"} <= set(pd.read_csv("out/results.csv")["method"])
    assert "without" in Path("out/report.html").read_text("utf-8")


def test_an_experiment_declares_views_and_tunes_them():
    Path("study.toml").write_text("""
datasets = ["mine"]
methods = ["auto", "average"]
protocol = { kind = "repeated", splits = 1, inner_folds = 2 }
table.mine = { path = "labels.csv", target = "state", key = "sample", views = { rna = "rna.tsv", p = "protein.csv" } }
views.rna = { transformer = "sklearn.feature_selection.SelectKBest", params = { k = 5 } }
kernels.grid = { rna__transformer__k = [2, 30] }
""")
    dmckp("run study.toml --out out")
    assert "rna__transformer__k" in pd.read_csv("out/results.csv", index_col="method").loc["average", "settings"]
    records = [json.loads(line).get("value") for line in Path("out/journal.jsonl").read_text().splitlines()]
    found, *_ = [each["views"] for each in records if isinstance(each, dict) and "views" in each]
    assert found["views"] == ["rna", "p"] and found["alone"][0] == found["without"][1]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: VIEWS["protein"].rename(str.lower).to_csv("protein.csv"), "nearly match"),
        (lambda: VIEWS["protein"].rename({"P001": "P002"}).T.to_csv("protein.csv"), "more than once"),
        (lambda: VIEWS["rna"].to_csv("protein.csv", index=False), "No id in"),
        (lambda: Path("kernel.ids").unlink(), "needs its samples' ids"),
    ],
)
def test_files_that_cannot_be_joined_are_refused(spoil, message):
    spoil()
    assert message in dmckp("fit labels.csv --target state --view p=protein.csv --view k=kernel.npy --out m", 2).stderr
