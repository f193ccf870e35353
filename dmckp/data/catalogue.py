"""The benchmark datasets by name."""

from dmckp.catalogue import load, names

__all__ = ["load", "names"]
