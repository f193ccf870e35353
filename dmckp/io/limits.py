"""The largest tables that are read. They are held in memory, at 8 bytes a number."""

from dmckp.io.request import Request

MAX_ROWS = 20_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 500_000_000
MAX_BYTES = 2**30  # of a file that is read whole; CSV and Parquet come in batches, and may have more
MAX_STREAMED_BYTES = 2**34


def check_shape(request: Request, rows: int, columns: int) -> None:
    """Refuse a table that has at least this many rows and columns, if that is too many."""
    for count, limit, unit, cure in (
        (rows, MAX_ROWS, "rows", "a sample of the rows"),
        (columns, MAX_COLUMNS, "columns", "fewer columns"),
        (rows * columns, MAX_CELLS, "cells", "fewer rows or columns"),
    ):
        if count > limit:
            raise request.error(f"The table has more than {limit:,} {unit}, which is the limit. Use {cure}.")


def check_bytes(request: Request, size: int, is_streamed: bool = False) -> None:
    if size > (limit := MAX_STREAMED_BYTES if is_streamed else MAX_BYTES):
        cure = "Use a part of it" + ", or save it as CSV or Parquet" * (not is_streamed)
        raise request.error(f"The file holds more than {limit:,} bytes, which is the limit. {cure}.")
