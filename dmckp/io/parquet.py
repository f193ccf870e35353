"""Parquet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from dmckp.io import limits
from dmckp.io.arrow import frame_of
from dmckp.io.content import BLOCK_BYTES, FEWEST_LINES, whole
from dmckp.io.request import Request

BATCH_CELLS = 4_000_000
_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")  # how pandas and Dask store an unnamed index


def read_parquet(blocks: Iterable[bytes], request: Request) -> Iterator[pd.DataFrame]:
    """Batches. Features that are stored as numbers are taken as they are; other columns follow the rules of text."""
    try:
        source, done = _source(blocks, request), 0
        height, schema = source.count_rows(), source.head(0).schema
        limits.check_shape(request, height, len(schema))
        names = [name for name in schema.names if not _INDEX.fullmatch(name)]
        if not names or not height:
            raise request.error("The table is empty.")
        size, held = max(BATCH_CELLS // len(names), FEWEST_LINES), []
        for batch in source.to_batches(batch_size=size, batch_readahead=1, fragment_readahead=1):
            held.append(batch)
            if batch.num_rows and ((count := sum(map(len, held))) >= size or done + count == height):
                table = pa.Table.from_batches(held).drop_columns([name for name in schema.names if name not in names])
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
    """The parts in the order of their numbers: part.2 comes before part.10."""
    parts = ds.dataset(request.path, partitioning="hive").files
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part))
    return ds.dataset(parts, partitioning="hive", partition_base_dir=str(request.path))
