"""A user's file as a dataset."""

import warnings
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd

from dmckp.errors import InputError
from dmckp.io import Conventions, ReadOptions, read_table
from dmckp.io.columns import category_codes
from dmckp.io.matching import respell, warn_unseen
from dmckp.io.request import listed
from dmckp.settings import check_choice
from dmckp.tasks import TASKS, Classification, Regression, Task
from dmckp.tasks.classification import MOST_CLASSES, looks_continuous
from dmckp.tasks.task import check_present
from dmckp.validation import Text, Texts, one_of, validated
from dmckp.views.dataset import Dataset
from dmckp.views.joined import absent_rows
from dmckp.views.structures import structure_columns
from dmckp.views.tables import as_table, column_kinds, id_columns, require_columns
from dmckp.views.view_files import ids_in, joined_files


@validated
class OwnTable:
    path: Text
    target: Text
    positive: Text | None = None  # of two classes; by default the last in sorted order
    groups: Text | None = None
    test: Text | None = None
    drop: Texts | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    task: Annotated[str, one_of("task", TASKS)] | None = None  # by default regression, if it looks continuous
    key: Text | None = None  # the column of ids; with views, by default the first
    views: dict[str, Text] = field(default_factory=dict)  # their files, by name

    def load(self, name: str) -> Dataset:
        return replace(self._dataset, name=name)

    @cached_property
    def _dataset(self) -> Dataset:
        frame = read_table(Path(self.path), self.reading, target=self.target, text=self._set_aside)
        require_columns(frame, self._set_aside, self.path)
        table = frame.drop(columns=[self.target, *self._set_aside])
        if table.shape[1] == 0 and not self.views:
            raise InputError(f"{self.path} has no column to learn from beside {self.target!r}. Check its separator.")
        (task, labels), groups = self._encoded(frame), self._groups(frame)
        test_rows, conventions = None, frame.attrs["reading"]
        conventions.key = self._key
        table = self._indexed(table, frame, self.path)
        if self.test:
            test_table, test_labels = self._test_set(self.test, table, conventions, task)
            test_rows = len(table) + np.arange(len(test_table))
            table, labels = _stacked(table, test_table), np.concatenate([labels, test_labels])
        table = self._joined(table, conventions) if self.views else table
        table.attrs = {"reading": conventions}
        return Dataset("", as_table(table), labels, task, self.path, test_rows, groups, is_own=True)

    @property
    def _key(self) -> str | None:
        return self.key or ("first" if self.views else None)

    @property
    def _set_aside(self) -> list[str]:
        names = dict.fromkeys([*(self.drop or ()), self.groups, self._key])
        return [name for name in names if name and name != self.target]

    def _indexed(self, table: pd.DataFrame, frame: pd.DataFrame, path: str) -> pd.DataFrame:
        if not self.views or self._key is None:
            return table
        require_columns(frame, [self._key], path)
        return table.set_axis(ids_in(frame, self._key, path, frame.attrs.get("lines")))

    def _joined(self, table: pd.DataFrame, conventions: Conventions) -> pd.DataFrame:
        """The table's own columns are a view too, named after its file."""
        name, table.attrs = table_name(self.path), {}
        conventions.view = (name if name not in self.views else f"{name} table") if table.shape[1] else None
        own = {conventions.view: table} if conventions.view else {}
        joined = joined_files(own, self.views, table.index, conventions, self.reading)
        if (is_bare := absent_rows(joined)).any():
            warnings.warn(f"No view has a value for {listed(joined.index[is_bare].tolist())}.", stacklevel=2)
        return joined

    def _target_in(self, path: str) -> str:
        return f"The target {self.target!r} of {path}"

    def _written(self, frame: pd.DataFrame, path: str) -> np.ndarray:
        labels = frame[self.target].to_numpy(object)
        check_present(pd.isna(labels), self._target_in(path), lambda row: _place(frame, row))
        return labels

    def _numbers(self, frame: pd.DataFrame, path: str) -> tuple[Task, np.ndarray]:
        return Regression.encode(frame.attrs.get("target_values", self._written(frame, path)), self._target_in(path))

    def _encoded(self, frame: pd.DataFrame) -> tuple[Task, np.ndarray]:
        written = self._written(frame, self.path)
        if self.task == Regression.kind or (self.task is None and _is_continuous(written, frame.attrs)):
            task, labels = self._numbers(frame, self.path)
        else:
            task, labels = Classification.encode(written, self._target_in(self.path), insist=True)
        if self.positive is None:
            return task, labels
        task.require_classes("--positive")
        check_choice("class", self.positive, task.classes)
        if task.width > 2:
            raise InputError(f"--positive is for two classes, but {self.target!r} has {task.width}. Leave it out.")
        return (task, labels) if task.classes[1] == self.positive else (Classification(task.classes[::-1]), 1 - labels)

    def _groups(self, frame: pd.DataFrame) -> np.ndarray | None:
        if self.groups is None:
            return None
        if (absent := frame[self.groups].isna().to_numpy()).any():
            place = _place(frame, int(absent.argmax()))
            raise InputError(f"The group {self.groups!r} is missing in {place} of {self.path}. Fill it in.")
        return category_codes(frame[self.groups])[0]

    def _test_set(
        self, path: str, training: pd.DataFrame, conventions: Conventions, task: Task
    ) -> tuple[pd.DataFrame, np.ndarray]:
        kinds = column_kinds(training)
        frame = read_table(
            Path(path),
            self.reading,
            target=self.target,
            text=[self._key] if self.views and self._key else [],
            like=kinds,
            trained=conventions,
        )
        require_columns(frame, list(kinds), path)
        classes = list(task.classes)
        labels = self._test_classes(frame, path, classes) if classes else self._numbers(frame, path)[1]
        ids, unseen = training.columns[[*id_columns(training), *structure_columns(training)]], {}
        for name, kind in kinds.items():
            if kind == "categorical" and name not in ids:
                seen, spellings = category_codes(training[name])
                trained = [spellings[code] for code in np.unique(seen)]
                frame[name], unseen[name] = respell(frame[name], trained, conventions.missing)
        warn_unseen(unseen, path)
        return self._indexed(frame[list(kinds)], frame, path), labels

    def _test_classes(self, frame: pd.DataFrame, path: str, classes: list[str]) -> np.ndarray:
        frame[self.target], _ = respell(frame[self.target], classes)
        written = self._written(frame, path)
        if (labels := pd.Index(classes).get_indexer(written)).min() < 0:
            row = int(labels.argmin())
            raise InputError(
                f"{path} has the label {written[row]!r} in {_place(frame, row)}, but {self.path} has only "
                f"{', '.join(map(repr, classes[:20]))}. Spell it as there, or remove the row."
            )
        return labels


def _is_continuous(written: np.ndarray, attrs: dict[str, Any]) -> bool:
    """Also if a few words stray among numbers that are too many for classes, so that regression names them."""
    if "target_values" in attrs:
        return looks_continuous(attrs["target_values"])
    are_many = len(pd.unique(written)) > min(MOST_CLASSES, max(20, len(written) / 2))
    return bool(are_many and np.isnan(pd.to_numeric(written, errors="coerce")).mean() < 0.1)


def table_name(path: str) -> str:
    return Path(Path(path).name.removesuffix(".gz")).stem or "table"


def _place(frame: pd.DataFrame, row: int) -> str:
    lines = frame.attrs.get("lines")
    return f"row {row + 1}" if lines is None else f"row {row + 1} (line {lines[row]})"


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    first.attrs = second.attrs = {}
    both = pd.concat([first, second], ignore_index=isinstance(first.index, pd.RangeIndex))
    return both.astype({name: "category" for name, dtype in first.dtypes.items() if dtype == "category"})
