"""A user's file as a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path

import numpy as np
import pandas as pd

from dmckp.errors import InputError, unknown
from dmckp.io import Conventions, ReadOptions, read_table
from dmckp.io.columns import category_codes, is_numeric
from dmckp.io.matching import respell, warn_unseen
from dmckp.tasks.labels import check_present, encode_labels
from dmckp.validation import Text, Texts, validated
from dmckp.views.dataset import Dataset
from dmckp.views.tables import as_table, id_columns


@validated
class OwnTable:
    path: Text
    target: Text
    positive: Text | None = None  # of two classes; by default the last in sorted order
    groups: Text | None = None
    test: Text | None = None
    drop: Texts | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)

    def load(self, name: str) -> Dataset:
        frame = read_table(Path(self.path), self.reading, target=self.target, text=self._set_aside)
        require_columns(frame, self._set_aside, self.path)
        table = frame.drop(columns=[self.target, *self._set_aside])
        if table.shape[1] == 0:
            raise InputError(f"{self.path} has no column to learn from beside {self.target!r}. Check its separator.")
        found, labels = encode_labels(self._labels(frame, self.path), self._target_in(self.path))
        classes = self._with_positive_last(found.tolist())
        labels = np.array([classes.index(each) for each in found])[labels]
        groups, test_rows, conventions = self._groups(frame), None, frame.attrs["reading"]
        if self.test:
            test_table, test_labels = self._test_set(self.test, table, conventions, classes)
            test_rows = len(table) + np.arange(len(test_table))
            table, labels = _stacked(table, test_table), np.concatenate([labels, test_labels])
        table = as_table(table)
        table.attrs = {"reading": conventions}
        return Dataset(name, table, labels, tuple(classes), self.path, test_rows, groups, is_own=True)

    @property
    def _set_aside(self) -> list[str]:
        return [name for name in dict.fromkeys([*(self.drop or ()), self.groups]) if name and name != self.target]

    def _target_in(self, path: str) -> str:
        return f"The target {self.target!r} of {path}"

    def _labels(self, frame: pd.DataFrame, path: str) -> np.ndarray:
        labels = frame[self.target].to_numpy(object)
        check_present(labels, self._target_in(path), lambda row: _place(frame, row))
        return labels

    def _with_positive_last(self, classes: list[str]) -> list[str]:
        if self.positive is None:
            return classes
        if self.positive not in classes:
            raise unknown("class", self.positive, classes)
        if len(classes) > 2:
            raise InputError(f"--positive is for two classes, but {self.target!r} has {len(classes)}. Leave it out.")
        return sorted(classes, key=lambda label: label == self.positive)

    def _groups(self, frame: pd.DataFrame) -> np.ndarray | None:
        if self.groups is None:
            return None
        for row in np.flatnonzero(frame[self.groups].isna())[:1]:
            raise InputError(
                f"The group {self.groups!r} is missing in {_place(frame, row)} of {self.path}. Fill it in."
            )
        return category_codes(frame[self.groups])[0]

    def _test_set(
        self, path: str, training: pd.DataFrame, conventions: Conventions, classes: list[str]
    ) -> tuple[pd.DataFrame, np.ndarray]:
        kinds = column_kinds(training)
        frame = read_table(Path(path), self.reading, target=self.target, like=kinds, trained=conventions)
        require_columns(frame, list(kinds), path)
        frame[self.target], _ = respell(frame[self.target], classes)
        labels = self._labels(frame, path)
        codes = pd.Index(classes).get_indexer(labels)
        for row in np.flatnonzero(codes < 0)[:1]:
            raise InputError(
                f"{path} has the label {labels[row]!r} in {_place(frame, row)}, but {self.path} has only "
                f"{', '.join(map(repr, classes[:20]))}. Spell it as there, or remove the row."
            )
        ids, unseen = training.columns[id_columns(training)], {}
        for name, kind in kinds.items():
            if kind == "categorical" and name not in ids:
                seen, spellings = category_codes(training[name])
                trained = [spellings[code] for code in np.unique(seen)]
                frame[name], unseen[name] = respell(frame[name], trained, conventions.missing)
        warn_unseen(unseen, path)
        return frame[list(kinds)], codes


def column_kinds(table: pd.DataFrame) -> dict[str, str]:
    return {name: "numeric" if is_numeric(column) else "categorical" for name, column in table.items()}


def require_columns(frame: pd.DataFrame, names: Sequence[str] | Mapping[str, str], where: object) -> None:
    absent = [name for name in names if name not in frame.columns]
    if absent:
        more = f" {len(absent) - 1} more are absent too." if len(absent) > 1 else ""
        raise InputError(f"In {where}: {unknown('column', absent[0], frame.columns)}{more}")


def table_name(path: str) -> str:
    return Path(Path(path).name.removesuffix(".gz")).stem or "table"


def _place(frame: pd.DataFrame, row: int) -> str:
    lines = frame.attrs.get("lines")
    return f"row {row + 1}" if lines is None else f"row {row + 1} (line {lines[row]})"


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    first.attrs = second.attrs = {}
    both = pd.concat([first, second], ignore_index=True)
    return both.astype({name: "category" for name, kind in column_kinds(first).items() if kind == "categorical"})
