"""Reading a table as the commands do."""

from dmckp.io import ReadOptions, read_table

__all__ = ["ReadOptions", "read_table"]
