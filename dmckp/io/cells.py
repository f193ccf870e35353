"""Tables of text, in Arrow arrays, so that millions of cells are handled without a Python loop."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io import limits
from dmckp.io.request import Request

TEXT = pa.large_string()
_BATCH_CELLS = 200_000


def texts(values: Sequence[str]) -> pa.Array:
    return pa.array(values, TEXT)


def mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(cells, pattern))


def is_among(cells: pa.Array, values: Iterable[str]) -> np.ndarray:
    return mask(pc.is_in(cells, texts(list(values))))


@dataclass(frozen=True)
class Columns:
    """Named columns of equal height, one after another in `cells`. An empty cell is a missing value."""

    names: list[str]
    cells: pa.Array
    lines: np.ndarray | None
    declared: dict[int, str] = field(default_factory=dict)  # the types that the format states, by position
    stored_as_number: np.ndarray | None = None  # cells whose decimal mark is therefore a point

    @property
    def height(self) -> int:
        return len(self.cells) // len(self.names)

    def column(self, position: int) -> pa.Array:
        return self.cells.slice(position * self.height, self.height)


class Rows:
    """Rows of any length, stripped of spaces, with the numbers of their lines."""

    def __init__(self, cells: Sequence[pa.Array], lines: Any, lengths: Any) -> None:
        # The last, empty cell stands for every field that a short row lacks.
        self.cells = pa.concat_arrays([*cells, texts([""])])
        self.lines, self.lengths = np.asarray(lines, np.int64), np.asarray(lengths, np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.is_filled = mask(pc.not_equal(self.cells, ""))
        self.filled_counts = np.add.reduceat(self.is_filled, self.starts, dtype=np.int64)

    @classmethod
    def of(cls, records: Iterable[tuple[int, list[str]]], request: Request) -> Self:
        """From pairs of a line number and its fields."""
        lines, lengths, batches, batch = [], [], [], list[str]()
        for line, fields in records:
            if any(fields) or request.is_to_predict:
                lines.append(line)
                lengths.append(len(fields) or 1)
                batch += fields or [""]
            if len(batch) > _BATCH_CELLS:
                limits.check_shape(request, len(lines) - 1, len(fields))
                batches.append(pc.utf8_trim_whitespace(texts(batch)))
                batch = []
        return cls([*batches, pc.utf8_trim_whitespace(texts(batch))], lines, lengths)

    def fields(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.lengths[row]).to_pylist()

    def index(self, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The positions of these fields in `cells`, shaped (positions, rows)."""
        index = self.starts[rows] + positions[:, None]
        index[positions[:, None] >= self.lengths[rows]] = len(self.cells) - 1
        return index

    def take(self, rows: np.ndarray, positions: np.ndarray) -> pa.Array:
        """These fields, column after column."""
        return self.cells.take(self.index(rows, positions).ravel())
