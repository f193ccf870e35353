"""Users' tables, in whatever form they were saved, as typed DataFrames."""

from dmckp.data.readers.reading import read_table
from dmckp.data.readers.request import Conventions, ReadOptions

__all__ = ["Conventions", "ReadOptions", "read_table"]
