"""Encoded rows, and their dot products."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numba import types
from numba.extending import intrinsic
from scipy import sparse

from dmckp.compiling import compiled_leaf, plain
from dmckp.settings import fingerprint

MOST_PACKED_COLUMNS = 4096  # wider binary data is multiplied as a sparse matrix
MOST_QUICK_COLUMNS = 64
_BLOCK = 2048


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

    matrix: Any  # float64; CSR if binary, else dense or CSR
    norms: np.ndarray
    binary: bool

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
        """Each letter's code point, plus one, in the column of its position."""
        lengths = np.array(list(map(len, strings)))
        starts = np.append(0, np.cumsum(lengths))
        letters = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), "<u4") + 1.0
        positions = np.arange(len(letters)) - np.repeat(starts[:-1], lengths)
        return cls(sparse.csr_array((letters, positions, starts), (len(strings), 2**31 - 1)), plain(lengths), False)

    def __len__(self) -> int:
        return len(self.norms)

    @property
    def nbytes(self) -> int:
        return 12 * self.matrix.nnz if sparse.issparse(self.matrix) else self.matrix.nbytes

    def __getstate__(self) -> dict[str, Any]:
        return {"matrix": self.matrix, "norms": self.norms, "binary": self.binary}

    def take(self, rows: np.ndarray) -> "Features":
        return Features(self.matrix[rows], self.norms[rows], self.binary)

    def followed_by(self, other: "Features") -> "Features":
        both = [self.matrix, other.matrix]
        any_sparse = any(map(sparse.issparse, both))
        matrix = sparse.vstack(list(map(sparse.csr_array, both)), "csr") if any_sparse else np.vstack(both)
        return Features(matrix, np.concatenate([self.norms, other.norms]), self.binary)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays that `from_arrays` reads, for files without pickle."""
        arrays = {"norms": self.norms, "binary": np.array(self.binary), "shape": np.array(self.matrix.shape)}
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
        return cls(matrix, arrays["norms"], bool(arrays["binary"]))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(*self.to_arrays().values())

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
            _count_shared_bits(self._words.take(rows, axis=1), self._words.take(cols, axis=1), counts)
            return counts
        left = self.matrix[as_slice(rows)]
        right = left if cols is rows else self.matrix[as_slice(cols)]
        return (left @ right.T).astype(self.dot_dtype).toarray() if sparse.issparse(left) else _dense_dot(left, right)

    @cached_property
    def _words(self) -> np.ndarray:
        """The bits, packed as (byte, row) in whole groups of four bytes, so that the loop over rows vectorises."""
        words = np.zeros((4 * ((self.matrix.shape[1] + 31) // 32), len(self)), np.uint8)
        rows, columns = self.matrix.nonzero()
        np.bitwise_or.at(words, (columns // 8, rows), np.uint8(1) << (columns % 8).astype(np.uint8))
        return words


def _dense_dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ rightᵀ in blocks, since Ctrl-C waits for a call of BLAS. Only half of a symmetric one is computed."""
    product = np.empty((len(left), len(right)))
    for i in range(0, len(left), _BLOCK):
        for j in range(0, i + 1 if right is left else len(right), _BLOCK):
            down, across = slice(i, i + _BLOCK), slice(j, j + _BLOCK)
            np.matmul(left[down], right[across].T, out=product[down, across])
            if right is left and j < i:
                product[across, down] = product[down, across].T
    return product


def as_slice(ids: np.ndarray) -> slice | np.ndarray:
    """A run of numbers indexes without a copy."""
    return slice(ids[0], ids[-1] + 1) if len(ids) and (np.diff(ids) == 1).all() else ids


def shared_keys(left: tuple[np.ndarray, ...], right: tuple[np.ndarray, ...], shape: tuple[int, int]) -> np.ndarray:
    """The dot products of counts of explicit features. Each side lists the row and the key of each occurrence."""
    keys, columns = np.unique(np.concatenate([left[1], right[1]]), return_inverse=True)
    a, b = (
        sparse.csr_array((np.ones(len(rows)), (rows, own)), (size, len(keys)))
        for (rows, _), own, size in zip((left, right), np.split(columns, [len(left[1])]), shape, strict=True)
    )
    return (a @ b.T).toarray()


def inverse_root(values: np.ndarray) -> np.ndarray:
    """1/√x, and 0 where x ≤ 0: a kernel normalised by a zero is zero, never NaN."""
    positive = values > 0
    return positive / np.sqrt(np.where(positive, values, 1.0))


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    return types.uint8(types.uint8), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@compiled_leaf
def _count_shared_bits(left: np.ndarray, right: np.ndarray, counts: np.ndarray) -> None:
    for i in range(left.shape[1]):
        row = counts[i]
        for j in range(len(row)):
            row[j] = 0
        for w in range(0, left.shape[0], 4):
            a, b, c, d = left[w, i], left[w + 1, i], left[w + 2, i], left[w + 3, i]
            p, q, r, s = right[w], right[w + 1], right[w + 2], right[w + 3]
            for j in range(len(row) if a | b | c | d else 0):
                first = _popcount(np.uint8(a & p[j])) + _popcount(np.uint8(b & q[j]))
                row[j] += np.uint8(first + _popcount(np.uint8(c & r[j])) + _popcount(np.uint8(d & s[j])))
