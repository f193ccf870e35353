"""Parquet."""

import re
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from dmckp.io import limits
from dmckp.io.cells import TEXT, Columns
from dmckp.io.request import Request, tidy

_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")  # how pandas and Dask store an unnamed index


def read_parquet(content: bytes | None, request: Request) -> Columns:
    """The columns as text, which loses no digits, and lets one set of rules serve every format."""
    try:
        source = _folder(request) if content is None else ds.ParquetFileFormat().make_fragment(pa.py_buffer(content))
        limits.check_shape(request, source.count_rows(), len(source.head(0).schema))
        table = source.to_table()
    except (pa.ArrowException, OSError) as error:
        raise request.error(f"It is damaged, or is not Parquet ({error}). Write it again.") from error
    table = table.drop_columns([name for name in table.column_names if _INDEX.fullmatch(name)])
    if not table.num_columns or not table.num_rows:
        raise request.error("The table is empty.")
    names, kinds = table.column_names, list(map(_declared_kind, table.schema.types))
    cells = pa.concat_arrays([_as_text(name, table[k].combine_chunks(), request) for k, name in enumerate(names)])
    declared = {position: kind for position, kind in enumerate(kinds) if kind}
    is_number = np.repeat([kind == "numeric" for kind in kinds], table.num_rows)
    return Columns(list(map(tidy, names)), pc.utf8_trim_whitespace(cells.fill_null("")), None, declared, is_number)


def _folder(request: Request) -> ds.Dataset:
    """The parts in the order of their numbers: part.2 comes before part.10."""
    parts = ds.dataset(request.path, partitioning="hive").files
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part))
    return ds.dataset(parts, partitioning="hive", partition_base_dir=str(request.path))


def _declared_kind(dtype: pa.DataType) -> str | None:
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype):
        return "numeric"
    return "categorical" if pa.types.is_dictionary(dtype) else None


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
