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
from dmckp.io.matching import UnseenWarning
from dmckp.models import load_model
from dmckp.models.base import BaseMKL
from dmckp.runtime.options import RuntimeOptions
from dmckp.views.table_kernels import TableKernels
from dmckp.views.tables import require_columns


def predict_file(
    model_path: Path, path: Path, reading: ReadOptions, ids: list[str], wanted: set[str], runtime: RuntimeOptions
) -> pd.DataFrame:
    model = load_model(model_path).set_params(memory_limit=runtime.memory_limit)
    carried, features = read_for(model, path, reading, ids)
    columns = {"prediction": model.predict(features)}
    no_effect("on this kind of model", *(["scores", "probability"] if is_regressor(model) else ["std"]))
    if "probability" in wanted and not is_regressor(model) and not hasattr(model, "predict_proba"):
        raise InputError(f"{model_path} was fitted without probabilities. Fit it again with --probability.")
    with warnings.catch_warnings(action="ignore", category=UnseenWarning):  # said once is enough
        if "std" in wanted and is_regressor(model):
            columns["std"] = model.predict(features, return_std=True)[1]
        if "scores" in wanted and hasattr(model, "decision_function"):
            columns["score"] = model.decision_function(features)
        if hasattr(model, "predict_proba") and (model.probability or "probability" in wanted):
            columns["probability"] = model.predict_proba(features)
    columns = dict(pair for name, values in columns.items() for pair in _spread(name, model, values))
    if clashes := set(ids) & set(columns):
        raise InputError(f"--id {clashes.pop()} would clash with the output's own column of that name. Rename it.")
    return carried.assign(**columns)


def read_for(model: BaseMKL, path: Path, reading: ReadOptions, ids: list[str]) -> tuple[pd.DataFrame, Any]:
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
