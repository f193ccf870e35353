"""Applying a model file to a table, as `dmckp predict` and `dmckp explain` do."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from dmckp.cli.options import no_effect
from dmckp.errors import InputError
from dmckp.io import ReadOptions, read_table
from dmckp.io.matching import UnseenWarning, match_values
from dmckp.models import load_model
from dmckp.models.base import BaseMKL
from dmckp.runtime.options import RuntimeOptions
from dmckp.views.table_kernels import TableKernels
from dmckp.views.tables import require_columns


def predict_file(
    model_path: Path, path: Path, reading: ReadOptions, ids: list[str], scores: bool, std: bool, runtime: RuntimeOptions
) -> pd.DataFrame:
    model = load_model(model_path).set_params(memory_limit=runtime.memory_limit)
    carried, features = _read_for(model, path, reading, ids)
    columns = {"prediction": model.predict(features)}
    no_effect("on this kind of model", "scores" if is_regressor(model) else "std")
    with warnings.catch_warnings(action="ignore", category=UnseenWarning):  # said once is enough
        if std and is_regressor(model):
            columns["std"] = model.predict(features, return_std=True)[1]
        if scores and hasattr(model, "decision_function"):
            columns["score"] = model.decision_function(features)
        if hasattr(model, "predict_proba"):
            columns["probability"] = model.predict_proba(features)
    columns = dict(pair for name, values in columns.items() for pair in _spread(name, model, values))
    if clashes := set(ids) & set(columns):
        raise InputError(f"--id {clashes.pop()} would clash with the output's own column of that name. Rename it.")
    return carried.assign(**columns)


def explain_file(
    model_path: Path, path: Path | None, row: int | None, reading: ReadOptions, wanted: dict[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    """The rules, and what is to be said below them."""
    if (path is None) != (row is None):
        raise InputError("To explain a prediction, give both a table and --row N. For the model's rules, give neither.")
    model = load_model(model_path)
    model._model.task.require_classes("A list of rules")
    label = wanted["label"]
    wanted = wanted | {"label": match_values([label], map(str, model.classes_)).get(label, label)}
    if path is None or row is None:
        rules = model.rules(**wanted)
        has_long = wanted["degree"] is None and (rules["degree"] > 6).any()
        return rules, ["Long rules single out a few training rows. For general ones, try --degree 2."] * int(has_long)
    _, features = _read_for(model, path, reading, [])
    if row > len(features):
        raise InputError(f"{path} has only {len(features):,} rows. Give a smaller --row.")
    # The whole column settles how its dates are read, as it does for `predict`.
    chosen = model._model.kernels.aligned(features, "the model")[row - 1 : row]
    model.predict(chosen)  # for its warning, which `explain` would repeat
    with warnings.catch_warnings(action="ignore", category=UnseenWarning):
        rules = model.explain(chosen, **wanted)
    facts, listed = rules.attrs, rules["weight"].sum()
    remarks = [f"Row {row} is predicted as {facts['prediction']}."]
    if "bias" in facts:
        others = round(facts["decision"] - facts["bias"] - listed, 12)
        parts = f"these rules {listed:+.4g}, its other rules {others:+.4g}, and the bias {facts['bias']:+.4g}"
        remarks.append(f"Its decision value {facts['decision']:+.4g} is {parts}. Above 0 means {model.classes_[1]}.")
    return rules, remarks


def _read_for(model: BaseMKL, path: Path, reading: ReadOptions, ids: list[str]) -> tuple[pd.DataFrame, Any]:
    """The id columns as they are written, and the model's columns."""
    if not isinstance(kernels := model._model.kernels, TableKernels):
        raise InputError("The model was fitted on precomputed kernels. Apply it in Python, by dmckp.load_model.")
    kinds = kernels.schema.needed
    frame = read_table(path, reading, text=ids, like=kinds or None, trained=kernels.schema.conventions)
    written, frame.attrs = frame.attrs.get("written", {}), {}
    require_columns(frame, [*kinds, *ids], path)
    carried = pd.DataFrame({name: written.get(name, frame[name]) for name in ids}, frame.index)
    return carried, frame[list(kinds)] if kinds else frame.drop(columns=ids).to_numpy()


def _spread(name: str, model: BaseMKL, values: np.ndarray) -> Iterable[tuple[str, np.ndarray]]:
    """One column, or one for each class or target."""
    labels = getattr(model, "classes_", range(values.shape[-1]))
    return [(name, values)] if values.ndim == 1 else zip((f"{name}_{label}" for label in labels), values.T, strict=True)
