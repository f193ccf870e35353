"""Data that a command names in one word: a dataset of the catalogue, a table or a list of labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dmckp import catalogue
from dmckp.errors import InputError
from dmckp.io import ReadOptions
from dmckp.tasks import Classification
from dmckp.views.dataset import Dataset
from dmckp.views.own_table import OwnTable, table_name


@dataclass(frozen=True)
class Lookup:
    target: str | None
    drop: list[str] | None
    data_dir: Path | None
    offline: bool
    reading: ReadOptions

    def dataset(self, name: str) -> Dataset:
        if self.target is not None:
            return OwnTable(name, self.target, drop=self.drop, reading=self.reading).load(table_name(name))
        if name not in catalogue.names() and Path(name).is_file():
            raise InputError(f"{name} is a table, so name its target: --target COLUMN.")
        return catalogue.load(name, self.data_dir, self.offline)

    def labels(self, name: str, rows: int) -> tuple[list[str], np.ndarray]:
        """The classes, and each row's position among them. A .npy file may hold the labels alone."""
        if name.endswith(".npy"):
            try:
                values = np.load(name, allow_pickle=False).ravel()
            except (ValueError, EOFError):
                raise InputError(f"{name} is no array of numbers or text. Save it again with numpy.save.") from None
            task, labels = Classification.encode(values, name)
        else:
            dataset = self.dataset(name)
            task, labels = dataset.task, dataset.labels  # type: ignore[assignment]
            task.require_classes("--labels")
        if len(labels) != rows:
            raise InputError(f"{name} has {len(labels):,} labels, but the cube has {rows:,} rows. Give its own data.")
        return list(map(str, task.classes)), labels
