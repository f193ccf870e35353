"""Parquet."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dmckp.data.readers import limits
from dmckp.data.readers.cells import TEXT, Columns
from dmckp.data.readers.request import Request, tidy


def read_parquet(content: bytes, request: Request) -> Columns:
    """The columns as text, which loses no digits, and lets one set of rules serve every format."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        limits.check_shape(request, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise request.error(f"The file is damaged, or is not Parquet ({error}). Write it again.") from error
    # pandas stores an unnamed index under such a name.
    kept = [
        (name, column)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not re.fullmatch(r"__index_level_\d+__", name)
    ]
    if not kept or not table.num_rows:
        raise request.error("The table is empty.")
    kinds = [_declared_kind(column.type) for _, column in kept]
    cells = pa.concat_arrays([_as_text(name, column.combine_chunks(), request) for name, column in kept])
    return Columns(
        names=[tidy(name) for name, _ in kept],
        cells=pc.utf8_trim_whitespace(cells.fill_null("")),
        lines=None,
        declared={position: kind for position, kind in enumerate(kinds) if kind},
        stored_as_number=np.repeat([kind == "numeric" for kind in kinds], table.num_rows),
    )


def _declared_kind(dtype: pa.DataType) -> str | None:
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype):
        return "numeric"
    return "categorical" if pa.types.is_dictionary(dtype) else None


def _as_text(name: str, column: pa.Array, request: Request) -> pa.Array:
    try:
        cells = column.cast(TEXT)
    except pa.ArrowException:
        raise request.error(
            f"Column {name!r} holds {column.type}, not single numbers or words. Split it into columns, or remove it."
        ) from None
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.equal(cells, "nan"), "", cells)
    if pa.types.is_boolean(column.type):
        return pc.utf8_capitalize(cells)
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(cells, r"( 00:00:00)?(\.0+)?$", "")
    return cells
