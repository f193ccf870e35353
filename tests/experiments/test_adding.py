import pandas as pd
import pytest
from sklearn.datasets import load_iris

from tests.experiments.test_own_code import dmckp

TABLE = "run", "iris.csv", "--target", "target"


@pytest.fixture(autouse=True)
def finished(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    dmckp(*TABLE, "--methods", "linear,average", "--splits", "2")


def cells(name="iris"):
    return set(pd.read_csv(f"results/{name}/results.csv")[["dataset", "method", "split"]].itertuples(False, None))


def test_methods_and_splits_are_added():
    added = dmckp(*TABLE, "--methods", "cka", "--add").stderr
    assert "4 of 6 cells were stored" in added and "drops" not in added
    assert "6 of 9 cells were stored" in dmckp(*TABLE, "--methods", "cka", "--splits", "3", "--add").stderr
    assert cells() == {("iris", method, split) for method in ("linear", "average", "cka") for split in range(3)}


def test_datasets_are_added_to_their_own_study():
    common = "run", "quick", "--methods", "linear", "--splits", "1", "--datasets"
    dmckp(*common, "monks-1")
    assert "1 of 3 cells were stored" in dmckp(*common, "wine", "--add").stderr
    assert "3 of 4 cells were stored" in dmckp(*common, "monks-2", "--add").stderr
    assert {name for name, *_ in cells("quick")} == {"monks-1", "monks-2", "wine"}


def test_a_run_says_first_what_it_drops_and_loses_nothing():
    said = dmckp(*TABLE, "--methods", "linear", "--splits", "1").stderr
    assert said.index(
        "drops 3 of the 4 results in results/iris from its tables: the method average; the split 1"
    ) < said.index("Built")
    assert "4 of 4 cells were stored" in dmckp(*TABLE, "--methods", "average", "--splits", "2", "--add").stderr


@pytest.mark.parametrize(
    ("flags", "message"), [(("--seed", "1"), "give --seed 0"), (("--metric", "f1"), "another metric")]
)
def test_results_that_do_not_compare_are_not_added(flags, message):
    assert message in dmckp(*TABLE, *flags, "--add", code=2).stderr and len(cells()) == 4
