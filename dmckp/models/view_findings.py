"""What each view is worth: found on some rows, and tested on others. Runs do so on each split, `explain` on folds."""

from dataclasses import replace
from typing import Any

import numpy as np

from dmckp.auto.blend import Views
from dmckp.fitting.auto_fit import Chosen
from dmckp.fitting.folds import stratified_folds
from dmckp.models.auto_model import AutoModel
from dmckp.models.embedding import components, similarities, view_planes
from dmckp.tasks import Metric
from dmckp.views.dataset import Dataset

LEADERS = 10  # of a view's columns
FOLDS = 5
_MOST_DRAWN, _MOST_EXPLAINED = 300, 3000  # training rows, and as many held-out ones; and rows in all


def findings(model: AutoModel, held_out: Views, labels: np.ndarray, metric: Metric, draws: bool) -> dict[str, Any]:
    """As docs/formats.md describes them. A score is that of a model which is fitted anew, on just those views."""
    fit, views, importances = model.fit, model.kernels.views, model.importances * model.told_apart

    def score(chosen: Chosen) -> float:
        return float(metric.score(fit.task.outputs_from(fit.outputs(held_out, chosen)), labels)[0, 0])

    names = model.kernels.names or list(map(str, range(model.kernels.width)))
    leaders = [sorted(view.columns or (), key=lambda k: -importances[k])[:LEADERS] for view in views]
    drawn = [each.take(np.arange(min(len(each), _MOST_DRAWN))) for each in fit.views]
    found = {
        "views": [view.name for view in views],
        "weights": model.view_weights.tolist(),
        "all": score(fit.every),
        "alone": [score((k,)) for k in fit.every],
        "without": [score(tuple(j for j in fit.every if j != k)) for k in fit.every],
        "leading": [
            {names[k].removeprefix(f"{view.name}/"): round(float(importances[k]), 6) for k in own if importances[k]}
            for view, own in zip(views, leaders, strict=True)
        ],
        "similarity": similarities(view_planes(replace(model.kernels, features=drawn)), True).round(4).tolist(),
    }
    if not draws:
        return found
    others = np.unique(np.linspace(0, len(labels) - 1, _MOST_DRAWN).astype(int))
    rows = [own.followed_by(new.take(others)) for own, new in zip(drawn, held_out, strict=True)]
    points, shares = components(model.kernel(rows, rows))
    targets = np.concatenate([fit.labels[: len(drawn[0])], labels[others]]).ravel()
    embedding = {"points": points.round(4).tolist(), "shares": shares.tolist(), "labels": targets.tolist()}
    return found | {"embedding": embedding | {"trained": len(drawn[0])}}


def cross_validated(model: AutoModel) -> list[dict[str, Any]]:
    """The findings on each fold of the model's own training rows, by its task's usual metric."""
    fit, rows = model.fit, np.arange(min(len(model.rows), _MOST_EXPLAINED))
    data = Dataset("The model's table", None, fit.labels, fit.task, groups=(cases := fit.cases))
    groups = len(rows) if cases is None else len(np.unique(cases[rows]))
    count = int(min(FOLDS, groups, np.bincount(fit.task.strata(fit.labels[rows])).max()))
    found = []
    for k, (train, held_out) in enumerate(stratified_folds(data, rows, count, 0)):
        part = fit.take(train)
        own, new = AutoModel(replace(model.kernels, features=part.views), part, train), fit.take(held_out)
        found.append(findings(own, new.views, new.labels, fit.task.metric(None), draws=not k))
    return found
