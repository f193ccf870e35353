"""Applying a model file to a table, as `dmckp predict` and `dmckp explain` do."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from dmckp.cli.options import no_effect
from dmckp.errors import InputError, unknown
from dmckp.io import Conventions, ReadOptions, read_table
from dmckp.io.matching import UnseenWarning
from dmckp.models import load_model
from dmckp.models.base import BaseMKL
from dmckp.runtime.options import RuntimeOptions
from dmckp.views.schema import Schema
from dmckp.views.table_kernels import TableKernels
from dmckp.views.tables import require_columns
from dmckp.views.view_files import ids_in, joined_files


class NewRows(NamedTuple):
    table: Path | None
    reading: ReadOptions
    key: str | None
    views: dict[str, str]


def predict_file(
    model_path: Path, new: NewRows, ids: list[str], wanted: set[str], runtime: RuntimeOptions
) -> pd.DataFrame:
    model = load_model(model_path).set_params(memory_limit=runtime.memory_limit)
    carried, features = read_for(model, new, ids)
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


def read_for(model: BaseMKL, new: NewRows, ids: list[str]) -> tuple[pd.DataFrame, Any]:
    """The id columns as they are written, and the model's columns."""
    if not isinstance(kernels := model._model.kernels, TableKernels):
        raise InputError("The model was fitted on precomputed kernels. Apply it in Python, by dmckp.load_model.")
    if (schema := kernels.schema).joined and (new.views or schema.conventions.view):
        return _joined(schema, new, ids)
    if schema.joined or new.views or new.table is None:
        wanted = " ".join(f"--view {name}=FILE" for name in schema.joined)
        raise InputError(
            f"The model takes views: give {wanted}." if wanted else "The model takes one table, and no --view."
        )
    ids, kinds = list(dict.fromkeys([*filter(None, [new.key]), *ids])), schema.needed
    carried, frame = _read(new.table, new.reading, ids, kinds, schema.conventions)
    return carried, frame[list(kinds)] if kinds else frame.drop(columns=ids).to_numpy()


def _read(
    path: Path, reading: ReadOptions, ids: list[str], kinds: dict[str, str], trained: Conventions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = read_table(path, reading, text=ids, like=kinds or None, trained=trained)
    written, frame.attrs = frame.attrs.get("written", {}), {}
    require_columns(frame, [*kinds, *ids], path)
    return pd.DataFrame({name: written.get(name, frame[name]) for name in ids}, frame.index), frame


def _joined(schema: Schema, new: NewRows, ids: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table's samples; or without one, all that any view has."""
    key, names = new.key or schema.conventions.key or "first", schema.names or []
    trained = {view: [names[k].removeprefix(f"{view}/") for k in own] for view, own in schema.joined.items()}
    for name in new.views.keys() - trained.keys():
        raise unknown("view", name, trained)
    conventions, own, samples = replace(schema.conventions, key=key), {}, None
    if new.table:
        view = conventions.view if conventions.view not in new.views else None
        kinds = {name: schema.needed[f"{view}/{name}"] for name in trained[view]} if view else {}
        carried, frame = _read(new.table, new.reading, list(dict.fromkeys([key, *ids])), kinds, conventions)
        samples = ids_in(carried, key, str(new.table), None)
        own = {view: frame[list(kinds)].set_axis(samples)} if view else {}
    elif ids:
        raise InputError("--id carries columns of a table, so give one. The samples' ids are printed anyway.")
    joined = joined_files(own, new.views, samples, conventions, new.reading, trained)
    carried = carried if new.table else pd.DataFrame({key: joined.index})
    return carried.rename(columns={"first": "id"}), joined


def _spread(name: str, model: BaseMKL, values: np.ndarray) -> Iterable[tuple[str, np.ndarray]]:
    """One column, or one for each class or target."""
    labels = getattr(model, "classes_", range(values.shape[-1]))
    return [(name, values)] if values.ndim == 1 else zip((f"{name}_{label}" for label in labels), values.T, strict=True)
