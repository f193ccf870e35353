"""File formats: from users' files, in whatever form they were saved, to tables of cells."""

from dmckp.io.request import Conventions, ReadOptions

__all__ = ["Conventions", "ReadOptions"]
