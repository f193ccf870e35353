"""Training on a file and predicting a file, as `dmckp fit` and `dmckp predict` do."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dmckp.console import say
from dmckp.data.own_table import OwnTable, require_columns, table_name
from dmckp.data.readers import ReadOptions, read_table
from dmckp.errors import InputError
from dmckp.kernels import Family
from dmckp.learners import Learner
from dmckp.models import model_file
from dmckp.models.base import BaseMKL
from dmckp.models.classifier import MKLClassifier, load_model
from dmckp.models.table_input import TableInput
from dmckp.models.tuning import MKLClassifierCV
from dmckp.runtime.connect import open_pool
from dmckp.runtime.options import RuntimeOptions
from dmckp.settings import check_choice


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


def predict_file(
    model_path: Path, path: Path, reading: ReadOptions, ids: list[str], scores: bool, runtime: RuntimeOptions
) -> pd.DataFrame:
    model = load_model(model_path).set_params(memory_limit=runtime.memory_limit)
    frame, features = _read_for(model, path, reading, ids)
    columns = {"prediction": model.predict(features)}
    if scores:
        decisions = model.decision_function(features)
        columns |= {"score": decisions} if decisions.ndim == 1 else _by_class("score", model, decisions)
    if model.probability:
        columns |= _by_class("probability", model, model.predict_proba(features))
    for name in set(ids) & set(columns):
        raise InputError(f"--id {name} would clash with the output's own column of that name. Rename it.")
    return frame[ids].assign(**columns)


def explain_file(
    model_path: Path, path: Path | None, row: int | None, reading: ReadOptions, wanted: dict[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    """The rules, and what is to be said below them."""
    if (path is None) != (row is None):
        raise InputError("To explain a prediction, give both a table and --row N. For the model's rules, give neither.")
    model = load_model(model_path)
    if path is None or row is None:
        rules = model.rules(**wanted)
        has_long = wanted["degree"] is None and (rules["degree"] > 6).any()
        return rules, ["Long rules single out a few training rows. For general ones, try --degree 2."] * int(has_long)
    frame, features = _read_for(model, path, reading, [])
    if row > len(frame):
        raise InputError(f"{path} has only {len(frame):,} rows. Give a smaller --row.")
    rules = model.explain(features[row - 1 : row], **wanted)
    facts, listed = rules.attrs, rules["weight"].sum()
    remarks = [f"Row {row} is predicted as {facts['prediction']}."]
    if "bias" in facts:
        others = facts["decision"] - facts["bias"] - listed
        parts = (
            f"these rules {listed:+.4g}, its other rules {round(others, 12):+.4g}, and the bias {facts['bias']:+.4g}"
        )
        remarks.append(f"Its decision value {facts['decision']:+.4g} is {parts}. Above 0 means {model.classes_[1]}.")
    return rules, remarks


def _read_for(model: BaseMKL, path: Path, reading: ReadOptions, ids: list[str]) -> tuple[pd.DataFrame, Any]:
    """The whole table, and the model's columns of it."""
    if not isinstance(model._reader, TableInput):
        raise InputError("The model was fitted on precomputed kernels. Apply it in Python, by dmckp.load_model.")
    kinds = model._reader.needed
    frame = read_table(path, reading, text=[name for name in ids if name not in kinds], like=kinds or None)
    require_columns(frame, [*kinds, *ids], path)
    return frame, frame[list(kinds)] if kinds else frame.drop(columns=ids).to_numpy()


def _by_class(prefix: str, model: BaseMKL, values: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{prefix}_{label}": column for label, column in zip(model.classes_, values.T, strict=True)}
