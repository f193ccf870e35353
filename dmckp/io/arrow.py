"""Arrow tables, whose columns have types of their own."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import TEXT, Columns, texts
from dmckp.io.kinds import typed_frame, with_numbers
from dmckp.io.naming import name_columns
from dmckp.io.numerals import parse
from dmckp.io.request import Request, tidy


def frame_of(table: pa.Table, request: Request) -> pd.DataFrame:
    names, asked = name_columns(list(map(tidy, table.column_names)), request)
    doubtful = np.concatenate([[np.inf, -np.inf], *(parse(texts(request.found.missing), mark) for mark in ".,")])
    numbers = {}
    for k, name in enumerate(names):
        if _declared_kind(table[k].type) == asked.get(k, "numeric") == "numeric" and name not in request.text:
            values = _as_numbers(table[k])
            if not np.isnan(values).all() and not np.isin(values, doubtful).any():  # or there is something to say
                numbers[name], request.settled.kinds[name] = values, "numeric"
    rest = [k for k, name in enumerate(names) if name not in numbers] or [0]
    cells = pa.concat_arrays([_as_text(table.field(k).name, table[k].combine_chunks(), request) for k in rest])
    kinds = [_declared_kind(table[k].type) for k in rest]
    declared = {place: kind for place, kind in enumerate(kinds) if kind}
    is_number = np.repeat([kind == "numeric" for kind in kinds], table.num_rows)
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    columns = Columns([names[k] for k in rest], cells, None, declared, is_number, request.lines_before)
    typed = typed_frame(columns, request, {place: asked[k] for place, k in enumerate(rest) if k in asked})
    return with_numbers(typed, pd.DataFrame(numbers), names)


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
