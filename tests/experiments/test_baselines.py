import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dmckp import InputError, catalogue
from dmckp.experiments.experiment import Study
from dmckp.experiments.protocols import Protocol
from dmckp.report.page import write_report
from tests.experiments.test_runs import plan, run, toy

NEIGHBOURS = {"knn": {"estimator": "sklearn.neighbors.KNeighborsClassifier", "grid": {"n_neighbors": [1, 3, 15]}}}


@pytest.mark.parametrize("name", ["toy", "wine"])
def test_an_estimator_is_tuned_as_scikit_learn_would(tmp_path, name):
    data = toy() if name == "toy" else catalogue.load(name, offline=True)
    planned = plan(data, ["knn"], method=NEIGHBOURS, metric="accuracy", protocol=Protocol("nested", 1, 3, 3))
    (row,), ((folds, (train, test)),) = run(planned, tmp_path).scores().itertuples(), [c.split for c in planned.cells]
    grid = {"kneighborsclassifier__n_neighbors": [1, 3, 15]}
    search = GridSearchCV(make_pipeline(StandardScaler(), KNeighborsClassifier()), grid, cv=folds).fit(
        data.table, data.labels
    )
    model = search.best_estimator_.fit(data.table.iloc[train], data.labels[train])
    assert (row.settings, row.decomposition) == (
        f"n_neighbors={model[1].n_neighbors}",
        "binary" if name == "toy" else "native",
    )
    assert (row.validation_score, row.score) == pytest.approx(
        (search.best_score_, model.score(data.table.iloc[test], data.labels[test]))
    )


def test_the_baselines_and_a_learner_of_ones_own_run_and_are_reported(tmp_path):
    own = {"mine": {"learner": "easymkl", "lam": 0.3, "machine": "komd"}}
    results = run(plan(toy(), ["forest", "boosting", "mine", "evidence"], method=own), tmp_path)
    scores = results.scores().set_index("method")
    assert scores.at["mine", "lam"] == 0.3 and pd.isna(scores.at["forest", "C"]) and (scores["score"] > 0.7).all()
    for method, rows in results.predictions().groupby("method"):
        assert scores.at[method, "score"] == pytest.approx(
            roc_auc_score(rows["label"] == "yes", rows["decision"].astype(float))
        )
    assert "boosting" in write_report(results, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"estimator": "sklearn.cluster.KMeans"}, "no classifier"),
        ({"estimator": "pathlib.Path"}, "no scikit-learn estimator"),
        ({"estimator": "sklearn.svm.SVX"}, "Cannot import"),
        ({"estimator": "sklearn.svm.SVC", "grid": {"gama": [1]}}, "Did you mean 'gamma'"),
        ({"estimator": "sklearn.svm.SVC", "grid": {"C": 1}}, "list of values"),
        ({"learner": "pnorm", "p": 0.5}, "from 1 to"),
        ({}, "either a learner or an estimator"),
    ],
)
def test_a_bad_method_is_refused_before_any_work(declared, message):
    with pytest.raises(InputError, match=message):
        Study(["iris"], ["mine"], method={"mine": declared})


def test_editing_ones_own_kernel_makes_its_results_stale(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    keys = set()
    for power in (2, 3):
        (tmp_path / "own_kernels.py").write_text(f"def k(a, b):\n    return (a @ b.T) ** {power}\n")
        planned = plan(toy(), ["average"], kernels={"family": "custom", "functions": ["own_kernels:k", "rbf"]})
        keys.add(planned.cells[0].key)
    assert len(keys) == 2 and set(run(planned, tmp_path / "out").weights()["kernel"]) == {"own_kernels:k", "rbf"}
