"""The index of a DataFrame that was saved as Parquet: columns at the end, or a range in the metadata alone."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.request import Request, fold

_UNNAMED = re.compile(r"__(index_level_\d+|null_dask_index)__")  # as pandas and Dask store it
_RANGE = "__index_level_0__"


@dataclass(frozen=True)
class Layout:
    """The columns as they are given out. As in pandas' CSV, the index comes first; an unnamed one only as the key."""

    names: dict[str, str]  # by stored name
    ranges: dict[str, np.ndarray]

    def arranged(self, table: pa.Table, rows_before: int) -> pa.Table:
        rows = slice(rows_before, rows_before + table.num_rows)
        columns = [self.ranges[name][rows] if name in self.ranges else table[name] for name in self.names]
        return pa.table(columns, names=list(self.names.values()))


def layout_of(source: Any, parts: list[Any], schema: pa.Schema, request: Request) -> Layout:
    levels = _levels(parts[0])
    index = [_name(level) for level in levels if isinstance(level, dict) or level in schema.names]
    ranges = _ranges(parts, request)
    names = [name for name in dict.fromkeys(index + schema.names) if name in ranges or name in schema.names]
    given = {name: name for name in names if not _UNNAMED.fullmatch(name)}
    if not request.key or not index or not given or fold(request.key) in map(fold, given) or index[0] in given:
        return Layout(given, ranges)
    # The key falls to the first column, which must not be a feature.
    own = pa.array(ranges[index[0]]) if index[0] in ranges else _column(source, index[0]) if index[0] in names else None
    first = next(iter(given))
    if _holds_the_ids(own, _column(source, first), first, request):
        return Layout({index[0]: request.key} | given, ranges)
    return Layout(given, ranges)


def _holds_the_ids(index: pa.Array | None, first: pa.Array, name: str, request: Request) -> bool:
    """Whether an unnamed index does, or else the first column. Whole numbers may be mere positions."""
    if index is not None and not pa.types.is_integer(index.type):
        return True
    counts_rows = index is None or np.array_equal(index, np.arange(len(index)))
    distinct = pc.count_distinct(first).as_py()
    is_number = pa.types.is_integer(first.type) or pa.types.is_floating(first.type)
    if not is_number and (counts_rows or 2 * distinct > len(first)):
        return False
    if counts_rows or (pa.types.is_integer(first.type) and distinct == len(first)):
        raise request.error(
            f"It has no column {request.key!r}, and its ids may be its index or the column {name!r}. "
            f"Give that column as --key, or save the file with the ids named {request.key!r}."
        )
    return True


def _ranges(parts: list[Any], request: Request) -> dict[str, np.ndarray]:
    """A range counts only if each part has its own, or stores it. Partitioning copies the whole table's into each."""
    level = next((level for part in parts for level in _levels(part) if isinstance(level, dict)), None)
    if level is None or (not request.key and level["name"] is None):
        return {}
    name, pieces = _name(level), []
    for part in parts:
        own = [each for each in _levels(part) if _name(each) == name]
        if not own or (isinstance(own[0], dict) and name in part.physical_schema.names):
            return {}
        if isinstance(own[0], dict):
            steps = range(own[0]["start"], own[0]["stop"], own[0]["step"])
            if len(steps) != part.count_rows():
                return {}
            pieces.append(np.arange(steps.start, steps.stop, steps.step))
        else:
            pieces.append(part.to_table(columns=[name])[0].to_numpy())
    return {name: np.concatenate(pieces)}


def _levels(part: Any) -> list[Any]:
    return (part.physical_schema.pandas_metadata or {}).get("index_columns", [])


def _name(level: str | dict[str, Any]) -> str:
    return level if isinstance(level, str) else _RANGE if level["name"] is None else str(level["name"])


def _column(source: Any, name: str) -> pa.Array:
    column = source.to_table(columns=[name])[0].combine_chunks()
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
