"""From a table to features, fitted on training rows. Encoders are plain data, so that they can be stored.

The policy, the same in training and prediction:

- A missing category is a category of its own. An unseen one is a one that matches nothing.
- A missing number is the training median, or, where numbers are binned, a bin of its own.
- Where numbers are standardised, a wild one counts as missing. If training had any in its column, it also sets an
  indicator, since it may mean something.
"""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dmckp.data.tables import Table
from dmckp.errors import InputError
from dmckp.io.columns import NUMERIC, category_codes, is_numeric, numbers, spell
from dmckp.kernels import Family, Features, Screened
from dmckp.kernels.family import BinaryFamily, TextFamily
from dmckp.views.wild import are_wild, fences, sparse_fences

MOST_CATEGORIES = 100_000
MOST_CODES = 32  # whole numbers with no more distinct values than this are codes, and are not binned
LARGEST_SCORE = 5.0  # in standard deviations, for the model with nothing to tune
MOST_DENSE_INDICATORS = 2000  # more one-hot columns than this, beside numbers, are kept sparse


@dataclass
class OneHot:
    """One column as indicators: of its values, or of its bins if it has `edges`."""

    position: int
    categories: list[str | None]
    edges: list[float] | None = None

    @classmethod
    def fit(cls, table: pd.DataFrame, position: int, bins: int) -> Self:
        coding = cls(position, [])
        if is_numeric(table.iloc[:, position]):
            values = numbers(table.iloc[:, [position]])
            values = values[~np.isnan(values)]
            distinct = np.unique(values)
            if len(distinct) > (max(bins, MOST_CODES) if (distinct % 1 == 0).all() else bins):
                cuts = np.quantile(values, np.arange(1, bins) / bins, method="lower")
                coding.edges = np.unique(np.minimum(cuts, distinct[-2])).tolist()
        codes, spellings = coding._codes(table)
        coding.categories = sorted({spellings[code] for code in np.unique(codes)}, key=lambda s: (s is None, s))
        if len(coding.categories) > MOST_CATEGORIES:
            raise InputError(
                f"Column {table.columns[position]!r} has {len(coding.categories):,} categories, and the limit is "
                f"{MOST_CATEGORIES:,}. Leave the column out, or merge its rare values."
            )
        return coding

    def indices(self, table: pd.DataFrame) -> np.ndarray:
        """Each row's category, or −1 for an unseen one."""
        codes, spellings = self._codes(table)
        known = {category: k for k, category in enumerate(self.categories)}
        return np.array([known.get(spelling, -1) for spelling in spellings])[codes]

    def conditions(self, name: str) -> list[str]:
        """What each indicator says, in words."""
        relation = "=" if self.edges is None else "in"
        return [f"{name} is missing" if value is None else f"{name} {relation} {value}" for value in self.categories]

    def _codes(self, table: pd.DataFrame) -> tuple[np.ndarray, list[str | None]]:
        if self.edges is None:
            return category_codes(table.iloc[:, self.position])
        values = numbers(table.iloc[:, [self.position]])[:, 0]
        ends = list(map(spell, [-np.inf, *self.edges, np.inf]))
        names = [f"({ends[k]}, {ends[k + 1]}]" for k in range(len(ends) - 1)]
        return np.where(np.isnan(values), len(names), np.searchsorted(self.edges, values)), [*names, None]


@dataclass
class Encoder:
    """Numeric columns become (value − shift) · factor, and the others indicators."""

    binary: bool
    numeric: list[int] = field(default_factory=list)
    onehots: list[OneHot] = field(default_factory=list)
    fills: list[float] = field(default_factory=list)
    shifts: list[float] = field(default_factory=list)
    factors: list[float] = field(default_factory=list)
    constant: float = 0.0  # appended to every row, if not 0
    normalise: bool = False
    text: bool = False  # the one column is read as strings
    objects: bool = False  # the one column is handed on as it is
    largest: float = 0.0  # if not 0, numbers are clipped to this size
    lows: list[float] = field(default_factory=list)  # if any, numbers beyond these fences are wild
    highs: list[float] = field(default_factory=list)
    flagged: list[int] = field(default_factory=list)  # the numeric columns with an indicator of wild values

    @classmethod
    def fit(cls, table: Table, family: Family) -> "Encoder":
        """`table` is a DataFrame, or a CSR matrix that is too wide to be one."""
        if isinstance(family, BinaryFamily):
            return _fit_bits(table, family)
        if isinstance(family, TextFamily):
            if sparse.issparse(table) or table.shape[1] != 1:
                raise InputError(
                    f"{family.kind} kernels read one column of text, but there are {table.shape[1]}. Leave out the "
                    "others, or give each a view of its own."
                )
            return cls(binary=False, text=True)
        if family.takes_objects and _holds_objects(table):
            return cls(binary=False, objects=True)
        return _fit_reals(table, family)

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        values: dict[str, Any] = description | {"onehots": [OneHot(**each) for each in description["onehots"]]}
        return cls(**values)

    @property
    def learns_from_rows(self) -> bool:
        """Whether fitting on other rows could give other kernels. One-hot columns and plain bits cannot."""
        return not (self.binary or self.text or self.objects) or any(
            coding.edges is not None for coding in self.onehots
        )

    def encode(self, table: Table) -> Features:
        if self.objects:
            return Features.from_objects(table.iloc[:, 0].to_numpy(object))
        if self.text:
            codes, spellings = category_codes(table.iloc[:, 0])
            return Features.from_strings([spellings[code] or "" for code in codes])
        if not self.binary:
            return Features.from_reals(self._reals(table), self.normalise)
        if self.onehots:
            return Features.from_bits(self._indicators(table), np.full(len(table), len(self.onehots)))
        bits = sparse.csr_array(table if sparse.issparse(table) else np.nan_to_num(numbers(table)))
        if not (is_bit := np.isin(bits.data, (0, 1))).all():
            k = is_bit.argmin()
            name = int(bits.indices[k]) if sparse.issparse(table) else table.columns[bits.indices[k]]
            raise InputError(
                f"Column {name!r} must hold only 0 and 1, but row {np.searchsorted(bits.indptr, k, 'right')} "
                f'has {bits.data[k]:g}. Correct it, or train with encoding="onehot".'
            )
        return Features.from_bits(bits)

    def spans(self, width: int) -> dict[int, np.ndarray]:
        """For each column, those of the `width` encoded ones that it fills. Strings and objects have none."""
        if self.text or self.objects:
            return {0: np.arange(0)}
        if not self.numeric and not self.onehots:
            return {k: np.array([k]) for k in range(width - bool(self.constant))}
        sizes = [1] * len(self.numeric) + [len(coding.categories) + (not self.binary) for coding in self.onehots]
        positions = self.numeric + [coding.position for coding in self.onehots]
        spans = dict(zip(positions, np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), strict=True))
        flags = enumerate((self.numeric[k] for k in self.flagged), sum(sizes))
        return spans | {position: np.append(spans[position], flag) for flag, position in flags}

    def _indicators(self, table: pd.DataFrame) -> sparse.csr_array:
        """Among numbers, an unseen category sets a spare column that no training row has."""
        spare = not self.binary
        widths = np.array([len(coding.categories) for coding in self.onehots])
        starts = np.cumsum(widths + spare) - widths - spare
        indices = np.column_stack([coding.indices(table) for coding in self.onehots])
        rows, which = np.nonzero((indices >= 0) | spare)
        columns = (np.where(indices < 0, widths, indices) + starts)[rows, which]
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(table), (widths + spare).sum()))

    def _reals(self, table: Table) -> Any:
        if sparse.issparse(table):
            blocks = [self._tamed(table) @ sparse.diags_array(self.factors)]
        else:
            values = numbers(table.iloc[:, self.numeric])
            wild = are_wild(values, self.lows or -np.inf, self.highs or np.inf)
            np.copyto(values, self.fills, where=np.isnan(values) | wild)
            values -= self.shifts
            values *= self.factors
            blocks = [values.clip(-self.largest, self.largest, out=values) if self.largest else values]
        if self.onehots:
            indicators = self._indicators(table)
            blocks.append(indicators.toarray() if indicators.shape[1] <= MOST_DENSE_INDICATORS else indicators)
        if self.flagged:
            blocks.append(wild[:, self.flagged].astype(float))
        if self.constant:
            blocks.append(np.full((table.shape[0], 1), self.constant))
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]

    def _tamed(self, table: sparse.csr_array) -> sparse.csr_array:
        """A sparse matrix with 0 for its wild values."""
        if not self.lows or not (wild := are_wild(table, self.lows, self.highs)).any():
            return table
        return sparse.csr_array((np.where(wild, 0, table.data), table.indices, table.indptr), table.shape)


def _holds_objects(table: Table) -> bool:
    """One column that is neither numbers nor categories: a plain list, or a column whose values mostly differ."""
    if sparse.issparse(table) or table.shape[1] != 1 or is_numeric(column := table.iloc[:, 0]):
        return False
    return column.name == 0 or len(np.unique(category_codes(column)[0])) > min(MOST_CODES, len(column) / 2)


def holds_only_bits(table: Table) -> bool:
    if sparse.issparse(table):
        return bool(np.isin(table.data, (0, 1)).all())
    return all(dtype.kind in "iufb" for dtype in table.dtypes) and bool(np.isin(numbers(table), (0, 1)).all())


def _fit_bits(table: Table, family: BinaryFamily) -> Encoder:
    settings = family.get_params()
    encoding = settings["encoding"]
    if encoding == "bits" or sparse.issparse(table) or (encoding == "auto" and holds_only_bits(table)):
        return Encoder(binary=True)
    return Encoder(binary=True, onehots=[OneHot.fit(table, k, settings["bins"]) for k in range(table.shape[1])])


def standardises(family: Family) -> bool:
    return not isinstance(family, BinaryFamily) and family.get_params().get("scaling", "standard") == "standard"


def _fit_reals(table: Table, family: Family) -> Encoder:
    settings = family.get_params()
    scaling = settings.get("scaling", "standard") or "none"
    encoder = Encoder(binary=False, normalise=family.normalises, largest=LARGEST_SCORE * isinstance(family, Screened))
    if sparse.issparse(table):  # shifting would fill it in, so columns are only divided by their greatest size
        if standardises(family):
            encoder.lows, encoder.highs = (each.tolist() for each in sparse_fences(table))
        sizes = abs(encoder._tamed(table)).max(axis=0).toarray().ravel()
        spans = np.ones(table.shape[1]) if scaling == "none" else sizes
        shifts = fills = np.zeros(table.shape[1])
    else:
        kinds = np.array([dtype.kind in NUMERIC for dtype in table.dtypes])
        encoder.numeric = np.flatnonzero(kinds).tolist()
        encoder.onehots = [OneHot.fit(table, int(k), 0) for k in np.flatnonzero(~kinds)]
        values = numbers(table.iloc[:, encoder.numeric])
        if standardises(family):
            lows, highs = fences(values)
            values[wild := are_wild(values, lows, highs)] = np.nan
            encoder.lows, encoder.highs = lows.tolist(), highs.tolist()
            encoder.flagged = np.flatnonzero(wild.any(axis=0)).tolist()
        fills, gaps = np.median(values, axis=0), np.isnan(values)
        with warnings.catch_warnings(action="ignore"):  # a column may have no value at all
            fills[gaps.any(axis=0)] = np.nan_to_num(np.nanmedian(values[:, gaps.any(axis=0)], axis=0))
        np.copyto(values, fills, where=gaps)
        shifts, spans = _scaling(values, scaling)
    factors = (spans > 0) / np.where(spans > 0, spans, 1)  # a constant column becomes 0
    encoder.fills, encoder.shifts, encoder.factors = fills.tolist(), shifts.tolist(), factors.tolist()
    keep_length = settings.get("keep_length", False)
    if keep_length or (keep_length is None and scaling != "none"):
        # As long as a typical row: the cosine then falls with the distance between rows, like an RBF kernel.
        encoder.constant = float(np.sqrt(Features.from_reals(encoder._reals(table)).norms.mean())) or 1.0
    return encoder


def _scaling(values: np.ndarray, scaling: str) -> tuple[np.ndarray, np.ndarray]:
    """Each column's shift and span."""
    low, high = values.min(axis=0), values.max(axis=0)
    if scaling == "unit":
        return low, high - low
    if scaling == "symmetric":
        return (low + high) / 2, (high - low) / 2
    if scaling == "standard":
        return values.mean(axis=0), values.std(axis=0) * (high > low)
    return np.zeros_like(low), np.ones_like(low)
