"""Training on a file, as `dmckp fit` does."""

from pathlib import Path
from typing import Any

import numpy as np

from dmckp.console import say
from dmckp.kernels import Family
from dmckp.learners import Learner
from dmckp.models import model_file
from dmckp.models.base import BaseMKL
from dmckp.models.classifier import MKLClassifier
from dmckp.models.tuning import MKLClassifierCV
from dmckp.runtime.connect import open_pool
from dmckp.runtime.options import RuntimeOptions
from dmckp.settings import check_choice
from dmckp.views.own_table import OwnTable, table_name


def fit_file(
    table: OwnTable,
    out: Path,
    runtime: RuntimeOptions,
    learner: str,
    setting: dict[str, Any],
    lam: float | None,
    cost: float | None,
    max_degree: int | None,
    metric: str | None,
    **settings: Any,
) -> None:
    """Whatever of λ and C is not given is cross-validated."""
    model_file.check_replaceable(out)
    check_choice("kernel family", settings["kernels"], ["auto", *Family.kinds])
    lam = setting.get("lam") if lam is None else lam
    chosen = Learner.from_description({"kind": learner} | setting | ({} if lam is None else {"lam": lam}))
    dataset = table.load(table_name(table.path))
    labels = np.array(dataset.classes, object)[dataset.labels]
    model: BaseMKL
    if (
        cost is not None
        and (lam is not None or "lam" not in chosen.get_params())
        and not (table.groups and settings["probability"])
    ):
        model, extra = MKLClassifier(learner=chosen, C=cost, **settings), {}
    else:
        grids: dict[str, Any] = {name: [value] for name, value in (("Cs", cost), ("lams", lam)) if value is not None}
        scoring = _f1_of(table.positive) if metric == "f1" and table.positive else metric
        model, extra = MKLClassifierCV(learner=chosen, scoring=scoring, **grids, **settings), {"groups": dataset.groups}
    if max_degree is not None:
        model.set_params(kernels__max_degree=max_degree)
    with open_pool(runtime.sized_for(len(labels)), say) as pool:
        model.set_params(client=pool).fit(dataset.table, labels, **extra)
    model.save(out)
    _report(model, len(labels), metric, out)


def _f1_of(positive: str) -> Any:
    from sklearn.metrics import f1_score, make_scorer

    return make_scorer(f1_score, pos_label=positive, zero_division=0)


def _report(model: BaseMKL, rows: int, metric: str | None, out: Path) -> None:
    say(f"Used {model.kernels_reason_}.")
    if isinstance(model, MKLClassifierCV):
        chosen = ", ".join(f"{name} = {value:g}" for name, value in model.best_params_.items())
        name, score = metric or model.scoring_, model.best_score_
        name, score = ("log loss", -score) if name == "neg_log_loss" else (name, score)
        say(f"Chose {chosen}: cross-validated {name} {score:.4f}, which is optimistic, being the best.")
    for flag in model.flags_:
        say(f"Note: {flag}.")
    say(f"Wrote {out}: {len(model.classes_)} classes, {len(model.support_):,} support vectors of {rows:,} rows.")
