"""Reading new rows for a model, as `dmckp predict` and `dmckp explain` do."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dmckp.errors import InputError, unknown
from dmckp.io import ReadOptions, read_table
from dmckp.io.batches import concatenated
from dmckp.io.reading import read_batches
from dmckp.models.base import BaseMKL
from dmckp.views.schema import Schema
from dmckp.views.table_kernels import TableKernels
from dmckp.views.tables import require_columns
from dmckp.views.view_files import ids_in, joined_files


class NewRows(NamedTuple):
    table: Path | None
    reading: ReadOptions
    key: str | None
    views: dict[str, str]


def read_for(model: BaseMKL, new: NewRows, ids: list[str]) -> tuple[pd.DataFrame, Any]:
    """The id columns as they are written, and the model's columns."""
    return next(batches_for(model, new, ids, whole=True))


def batches_for(
    model: BaseMKL, new: NewRows, ids: list[str], whole: bool = False
) -> Iterator[tuple[pd.DataFrame, Any]]:
    """The same, in parts. Views are joined whole."""
    if not isinstance(kernels := model._model.kernels, TableKernels):
        raise InputError("The model was fitted on precomputed kernels. Apply it in Python, by dmckp.load_model.")
    if (schema := kernels.schema).joined and (new.views or schema.conventions.view):
        yield _joined(schema, new, ids)
        return
    if schema.joined or new.views or new.table is None:
        wanted = " ".join(f"--view {name}=FILE" for name in schema.joined)
        raise InputError(
            f"The model takes views: give {wanted}." if wanted else "The model takes one table, and no --view."
        )
    ids, kinds = list(dict.fromkeys([*filter(None, [new.key]), *ids])), schema.needed
    frames = read_batches(new.table, new.reading, text=ids, like=kinds or None, trained=schema.conventions)
    for frame in [concatenated(list(frames))] if whole else frames:
        yield (
            _carried(frame, new.table, ids, kinds),
            frame[list(kinds)] if kinds else frame.drop(columns=ids).to_numpy(),
        )


def _carried(frame: pd.DataFrame, path: Path, ids: list[str], kinds: dict[str, str]) -> pd.DataFrame:
    written, frame.attrs = frame.attrs.get("written", {}), {}
    require_columns(frame, [*kinds, *ids], path)
    return pd.DataFrame({name: written.get(name, frame[name]) for name in ids}, frame.index)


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
        ids = list(dict.fromkeys([key, *ids]))
        frame = read_table(new.table, new.reading, text=ids, like=kinds or None, trained=conventions)
        carried = _carried(frame, new.table, ids, kinds)
        samples = ids_in(carried, key, str(new.table), None)
        own = {view: frame[list(kinds)].set_axis(samples)} if view else {}
    elif ids:
        raise InputError("--id carries columns of a table, so give one. The samples' ids are printed anyway.")
    joined = joined_files(own, new.views, samples, conventions, new.reading, trained)
    carried = carried if new.table else pd.DataFrame({key: joined.index})
    return carried.rename(columns={"first": "id"}), joined
