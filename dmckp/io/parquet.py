"""Parquet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from dmckp.io import limits
from dmckp.io.arrow import frame_of
from dmckp.io.content import BLOCK_BYTES, FEWEST_LINES, whole
from dmckp.io.delta import snapshot
from dmckp.io.pandas_index import layout_of
from dmckp.io.request import Request

BATCH_CELLS = 4_000_000


def read_parquet(blocks: Iterable[bytes], request: Request) -> Iterator[pd.DataFrame]:
    """Batches. Features that are stored as numbers are taken as they are; other columns follow the rules of text."""
    try:
        source, done = _source(blocks, request), 0
        height, schema = source.count_rows(), source.head(0).schema
        limits.check_shape(request, height, len(schema))
        if not height:
            raise request.error("The table is empty.")
        parts = list(source.get_fragments()) if isinstance(source, ds.Dataset) else [source]
        layout = layout_of(source, parts, schema, request)
        if not layout.names:
            raise request.error("The table is empty.")
        size, held = max(BATCH_CELLS // len(layout.names), FEWEST_LINES), []
        for batch in source.to_batches(batch_size=size, batch_readahead=1, fragment_readahead=1):
            held.append(batch)
            if batch.num_rows and ((count := sum(map(len, held))) >= size or done + count == height):
                table = layout.arranged(pa.Table.from_batches(held), done)
                yield frame_of(table, replace(request, lines_before=done, continues=done + count < height))
                done, held = done + count, []
    except (pa.ArrowException, OSError) as error:
        raise request.error(f"It is damaged, or is not Parquet ({error}). Write it again.") from error


def _source(blocks: Iterable[bytes], request: Request) -> Any:
    if request.path.is_dir():
        return _folder(request)
    if request.path.is_file() and request.path.stat().st_size > BLOCK_BYTES:
        return ds.dataset(request.path)
    return ds.ParquetFileFormat().make_fragment(pa.py_buffer(whole(blocks, request)))  # perhaps packed, or a pipe


def _folder(request: Request) -> ds.Dataset:
    """With the columns of all its parts. Those of a plain folder go by their numbers: part.2 comes before part.10."""
    if logged := snapshot(request):
        parts = logged.parts
    else:
        parts = ds.dataset(request.path, partitioning="hive").files
        parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part))
    if not parts:
        raise request.error("The table is empty.")
    opened = partial(ds.dataset, parts, partitioning="hive", partition_base_dir=str(request.path))
    dataset = opened()
    schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise request.error(f"Its parts disagree ({error}). Write them with one type for each column.") from None
    if logged:
        schema = pa.schema([schema.field(name) for name in logged.columns if name in schema.names])
    return opened(schema=schema)
