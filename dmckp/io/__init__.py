"""Users' tables, in whatever form they were saved, as typed DataFrames."""

from dmckp.io.reading import read_table
from dmckp.io.request import Conventions, ReadOptions

__all__ = ["Conventions", "ReadOptions", "read_table"]
