"""Arrow tables, whose columns have types of their own."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import TEXT, Columns, mask
from dmckp.io.frames import cell_frame, with_numbers
from dmckp.io.naming import name_columns
from dmckp.io.request import Request, tidy


def frame_of(table: pa.Table, request: Request) -> pd.DataFrame:
    """Numbers, times and durations are taken as they are stored; other columns follow the rules of text."""
    names, asked = name_columns(list(map(tidy, table.column_names)), request)
    stored = {}
    for k, name in enumerate(names):
        dtype, kind = table[k].type, None if name in request.text else asked.get(k, "numeric")
        if pa.types.is_duration(dtype) and kind not in ("numeric", "categorical"):  # it has no text
            seconds = pa.array(table[k].to_pandas().dt.total_seconds(), from_pandas=True)
            table, dtype = table.set_column(k, table.field(k).name, seconds), seconds.type
        if _declared_kind(dtype) == kind == "numeric":
            stored[name] = _as_numbers(table[k])
        elif pa.types.is_duration(dtype) or (
            pa.types.is_timestamp(dtype) and (kind == "numeric" or (name in request.like and kind))
        ):
            stored[name] = table[k].to_pandas().array
    request.settled.declared |= {names[k]: kind for k, kind in asked.items()}
    rest = [k for k, name in enumerate(names) if name not in stored]
    if not rest:
        return pd.DataFrame(stored)
    cells = pa.concat_arrays([_as_text(table.field(k).name, table[k].combine_chunks(), request) for k in rest])
    kinds = [_declared_kind(table[k].type) for k in rest]
    declared = {place: kind for place, kind in enumerate(kinds) if kind}
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    is_number = np.repeat([kind == "numeric" for kind in kinds], table.num_rows) & mask(pc.not_equal(cells, ""))
    columns = Columns([names[k] for k in rest], cells, None, declared, is_number)
    written = cell_frame(columns, request, {place: asked[k] for place, k in enumerate(rest) if k in asked})
    return with_numbers(written, pd.DataFrame(stored), names)


def _declared_kind(dtype: pa.DataType) -> str | None:
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype):
        return "numeric"
    return "categorical" if pa.types.is_dictionary(dtype) else None


def _as_numbers(column: pa.ChunkedArray) -> np.ndarray:
    """Float64 values. Short floats and decimals go by their digits, so that a float32's 0.1 is 0.1, as in a CSV."""
    is_exact = pa.types.is_integer(column.type) or pa.types.is_float64(column.type)
    return (column if is_exact else column.cast(TEXT)).cast(pa.float64(), safe=False).to_numpy()


def _as_text(name: str, column: pa.Array, request: Request) -> pa.Array:
    if getattr(column.type, "storage_type", column.type) == pa.binary(16):
        return pa.array([each and str(uuid.UUID(bytes=each)) for each in column.cast(pa.binary(16)).to_pylist()], TEXT)
    try:
        cells = column.cast(TEXT)
    except pa.ArrowException:
        if request.follows_training and request.like and not request.count_names([name]):
            return pa.nulls(len(column), TEXT)
        raise request.error(f"Column {name!r} holds {column.type}, not single values. Split or remove it.") from None
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.equal(cells, "nan"), "", cells)
    if pa.types.is_boolean(column.type):
        return pc.utf8_capitalize(cells)
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(cells, r"( 00:00:00)?(\.0+)?$", "")
    return cells
