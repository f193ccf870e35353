"""Encoded rows: the input of every kernel family."""

import itertools
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse

from dmckp.jit.compiler import plain
from dmckp.kernels.arrays import as_slice, inverse_root
from dmckp.kernels.dots import count_shared_bits, dense_dot
from dmckp.settings.base import fingerprint

MOST_PACKED_COLUMNS = 4096  # wider binary data is multiplied as a sparse matrix
MOST_QUICK_COLUMNS = 64


class Dots(Protocol):
    """Rows of which only the dot products are needed. `Features` says what each member means."""

    @property
    def norms(self) -> np.ndarray: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def dot_dtype(self) -> np.dtype: ...
    @property
    def is_quick(self) -> bool: ...
    def dot(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray: ...
    def __len__(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Features:
    """A matrix of encoded rows, with each row's squared norm.

    The norms are given, not derived: an unseen category is a one that has no column.
    """

    matrix: Any  # float64; CSR if binary, else dense or CSR; or a vector of objects
    norms: np.ndarray
    binary: bool
    absent: np.ndarray | None = None  # of a view, the rows that lack it, if any do. What they hold means nothing.

    @classmethod
    def from_bits(cls, bits: Any, ones: np.ndarray | None = None) -> Self:
        matrix = sparse.csr_array(bits, dtype=np.float64)
        return cls(matrix, plain(matrix.sum(axis=1) if ones is None else ones), binary=True)

    @classmethod
    def from_reals(cls, values: Any, normalise: bool = False) -> Self:
        """Rows of numbers; with `normalise`, each has length 1, but a zero row stays zero."""
        matrix = sparse.csr_array(values, dtype=np.float64) if sparse.issparse(values) else plain(values)
        norms = plain((matrix * matrix).sum(axis=1))
        if normalise:
            matrix = sparse.diags_array(inverse_root(norms)) @ matrix
            norms = plain(norms > 0)
        return cls(matrix, norms, binary=False)

    @classmethod
    def from_strings(cls, strings: list[str]) -> Self:
        """As runs of code points."""
        return cls._laid_out(np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), "<u4"), strings)

    @classmethod
    def from_runs(cls, runs: list[list[int]]) -> Self:
        """Rows of any lengths, of whole numbers from 0 on. `records` reads them."""
        return cls._laid_out(np.fromiter(itertools.chain.from_iterable(runs), np.int64), runs)

    @classmethod
    def _laid_out(cls, numbers: np.ndarray, runs: Sequence[Sized]) -> Self:
        """Each number, plus one, in the column of its position."""
        lengths = np.array(list(map(len, runs)), np.int64)
        starts = np.append(0, np.cumsum(lengths))
        positions = np.arange(len(numbers)) - np.repeat(starts[:-1], lengths)
        return cls(sparse.csr_array((numbers + 1.0, positions, starts), (len(runs), 2**31 - 1)), plain(lengths), False)

    def records(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The runs, cut into records of so many numbers: the row of each, and the records."""
        rows = np.repeat(np.arange(len(self)), np.diff(self.matrix.indptr) // width)
        return rows, (self.matrix.data.astype(np.int64) - 1).reshape(-1, width)

    @classmethod
    def from_objects(cls, objects: np.ndarray) -> Self:
        """Rows that only a user's function can compare. They have no dot products."""
        return cls(objects, np.ones(len(objects)), binary=False)

    def __len__(self) -> int:
        return len(self.norms)

    @property
    def nbytes(self) -> int:
        return 12 * self.matrix.nnz if sparse.issparse(self.matrix) else self.matrix.nbytes

    def __getstate__(self) -> dict[str, Any]:
        return {"matrix": self.matrix, "norms": self.norms, "binary": self.binary, "absent": self.absent}

    @property
    def present(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.absent is None else ~self.absent

    @property
    def dense(self) -> np.ndarray:
        return self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix

    def lacking(self, absent: np.ndarray) -> "Features":
        return Features(self.matrix, self.norms, self.binary, absent if absent.any() else None)

    def take(self, rows: np.ndarray) -> "Features":
        taken = Features(self.matrix[rows], self.norms[rows], self.binary)
        return taken if self.absent is None else taken.lacking(self.absent[rows])

    def followed_by(self, other: "Features") -> "Features":
        both = [self.matrix, other.matrix]
        any_sparse = any(map(sparse.issparse, both))
        matrix = sparse.vstack(list(map(sparse.csr_array, both)), "csr") if any_sparse else np.concatenate(both)
        joined = Features(matrix, np.concatenate([self.norms, other.norms]), self.binary)
        return joined.lacking(~np.concatenate([self.present, other.present]))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays that `from_arrays` reads, for files without pickle."""
        arrays = {"norms": self.norms, "binary": np.array(self.binary), "shape": np.array(self.matrix.shape)}
        arrays |= {} if self.absent is None else {"absent": self.absent}
        if not sparse.issparse(self.matrix):
            return arrays | {"dense": self.matrix}
        indices, starts = self.matrix.indices.astype(np.int64), self.matrix.indptr.astype(np.int64)
        return arrays | {"values": self.matrix.data, "indices": indices, "starts": starts}

    @classmethod
    def from_arrays(cls, arrays: Any) -> Self:
        if "dense" in arrays:
            matrix = arrays["dense"]
        else:
            parts = arrays["values"], arrays["indices"], arrays["starts"]
            matrix = sparse.csr_array(parts, shape=tuple(arrays["shape"]))
            matrix.check_format()
        return cls(matrix, arrays["norms"], bool(arrays["binary"]), arrays.get("absent"))

    @cached_property
    def fingerprint(self) -> str:
        return (
            fingerprint(list(self.matrix)) if self.matrix.dtype == object else fingerprint(*self.to_arrays().values())
        )

    @cached_property
    def dot_dtype(self) -> np.dtype:
        """The smallest type that holds every dot product exactly."""
        return np.min_scalar_type(int(self.norms.max(initial=0))) if self.binary else np.dtype(np.float64)

    @property
    def is_quick(self) -> bool:
        """Whether computing a dot product takes less than reading a stored one: of packed bits, or of short rows."""
        if self.binary:
            return self._is_packed
        return not sparse.issparse(self.matrix) and self.matrix.shape[1] <= MOST_QUICK_COLUMNS

    @property
    def _is_packed(self) -> bool:
        return self.dot_dtype == np.uint8 and self.matrix.shape[1] <= MOST_PACKED_COLUMNS

    def dot(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The tile ⟨x_i, x_j⟩ for i in `rows` and j in `cols`."""
        if self._is_packed:
            counts = np.empty((len(rows), len(cols)), np.uint8)
            count_shared_bits(*self._ones, rows, self._words.take(cols, axis=1), counts)
            return counts
        left = self.matrix[as_slice(rows)]
        right = left if cols is rows else self.matrix[as_slice(cols)]
        return (left @ right.T).astype(self.dot_dtype).toarray() if sparse.issparse(left) else dense_dot(left, right)

    @cached_property
    def _ones(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each row's ones begin, and their columns."""
        rows, columns = self.matrix.nonzero()
        return np.searchsorted(rows, np.arange(len(self) + 1)), columns.astype(np.uint16)

    @cached_property
    def _words(self) -> np.ndarray:
        """The bits, packed as (byte, row), so that a loop over rows vectorises."""
        words = np.zeros(((self.matrix.shape[1] + 7) // 8, len(self)), np.uint8)
        rows, columns = self.matrix.nonzero()
        np.bitwise_or.at(words, (columns // 8, rows), np.uint8(1) << (columns % 8).astype(np.uint8))
        return words
