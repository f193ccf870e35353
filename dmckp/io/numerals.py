"""Numbers as people and spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import is_among, matches

# What stands for a missing value among numbers. Among words, each may be a real category.
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>", "<null>", "\\n"}
    | {"?", ".", "..", "-", "--", "–", "—"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
OTHER_MARK = {".": ",", ",": "."}
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
SYMBOL = r"^[\p{Sc}%]?$"  # a unit that is no word

_RUN = 1 << 15  # cells
_VOTERS = 20_000  # cells, that settle a decimal mark
_GROUPED = r"[1-9]\d{0,2}((,\d{3})+|( \d{3})+|(['’]\d{3})+|(,\d\d)+,\d{3})(\.\d*)?"
_AMOUNT = rf"({_GROUPED}|\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# A minus comes before, or, as accountants have it, after or as brackets.
_FORMATTED = rf"^([+-]?{_AMOUNT}|{_AMOUNT}-|\({_AMOUNT}\))$"
_INFINITE = r"(?i)^[+-]?(inf|infinity|∞)$"
# Letters before a number are a unit only with a space: CHF 12 is a price, and E11.9 a code.
_WITH_UNIT = (
    r"^([-+(]?)([A-Z]{0,3}\p{Sc} ?|\pL{1,3}\.? )?([-+(]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][+-]?\d+)?)"
    r" ?([\pL\p{Sc}%‰°/][\pL\p{Sc}%°/^·. ]{0,15}[23]?|[\pL×*][^ /]*/\pL[^ ]{0,15}|[\x22″])?([-)]?)$"
)


def plain_numbers(cells: pa.Array, decimal: str = ".") -> np.ndarray:
    """The values of cells that hold just digits, this mark, a sign and an exponent. NaN is for the others."""
    cells = _with_point(cells, decimal)
    return np.concatenate([_plain_run(cells[first : first + _RUN]) for first in range(0, len(cells) or 1, _RUN)])


def split_units(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The cells without their units, and the units: 72.5 and kg, or -12 and CHF."""
    cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[−–]", "-")
    may_have_unit = pc.match_substring_regex(cells, r"[^\d.,-]")
    may_have_unit = pc.and_(may_have_unit, pc.match_substring_regex(cells, _WITH_UNIT))
    some = cells.filter(may_have_unit)
    bare, units = (pc.replace_substring_regex(some, _WITH_UNIT, kept) for kept in (r"\1\3\5", r"\2\4"))
    none = pa.repeat(pa.scalar("", cells.type), len(cells))
    units = pc.utf8_trim_whitespace(units)
    return pc.replace_with_mask(cells, may_have_unit, bare), pc.replace_with_mask(none, may_have_unit, units)


def parse(cells: pa.Array, decimal: str = ".") -> np.ndarray:
    """The values of cells without units, with this decimal mark and any mark of thousands. NaN is no number."""
    values = plain_numbers(cells, decimal)
    rest = np.flatnonzero(np.isnan(values))
    cells = _with_point(cells.take(rest), decimal)
    values[rest[matches(cells, _INFINITE)]] = np.inf
    cells = cells.filter(is_formatted := matches(cells, _FORMATTED))
    digits = pc.utf8_trim(pc.replace_substring_regex(cells, r"[^\d.eE-]", ""), "-")
    values[rest[is_formatted]] = np.where(matches(cells, r"^[-(]|-$"), -1, 1) * _floats(digits)
    return values


def decimal_mark(cells: pa.Array, separator: str | None) -> str | None:
    """The mark of most numbers that can be read in only one way. None if nothing settles it.

    Where all can be read in both, 2.581 has a decimal point; but not between semicolons, or beside 955 where commas
    do not part the fields.
    """
    marked = np.flatnonzero(matches(cells, "[.,]"))
    marked = np.random.default_rng(0).choice(marked, _VOTERS, replace=False) if len(marked) > _VOTERS else marked
    bare = split_units(cells.take(marked))[0]
    fits_point, fits_comma = ~np.isnan(parse(bare, ".")), ~np.isnan(parse(bare, ","))
    if (fits_point != fits_comma).any():
        return "," if fits_comma.sum() > fits_point.sum() else "."
    if not fits_point.any() or separator == ";" or matches(bare.filter(fits_point), ",").any():
        return None
    return None if separator != "," and matches(cells, r"^\D*[1-9]\d{0,2}\D*$").any() else "."


def is_missing_word(cells: pa.Array) -> np.ndarray:
    return is_among(pc.ascii_lower(cells), MISSING_WORDS)


def is_number(cells: pa.Array) -> np.ndarray:
    """Whether each cell is a number with either decimal mark, and no unit but a symbol."""
    found = ~np.isnan(plain_numbers(cells))
    bare, units = split_units(cells.filter(~found))
    found[~found] = ~(np.isnan(parse(bare)) & np.isnan(parse(bare, ","))) & matches(units, SYMBOL)
    return found


def _with_point(cells: pa.Array, decimal: str) -> pa.Array:
    for old, new in ((".", "\0"), (",", "."), ("\0", ",")) if decimal == "," else ():
        cells = pc.replace_substring(cells, old, new)
    return cells


def _plain_run(cells: pa.Array) -> np.ndarray:
    with suppress(pa.ArrowInvalid):  # most runs hold nothing but plain numbers
        cells[::256].cast(pa.float64())  # each failure is slow, so a few cells are tried first
        if np.isfinite(values := cells.cast(pa.float64()).to_numpy(zero_copy_only=False)).all():
            return values
    values, is_plain = np.full(len(cells), np.nan), matches(cells, PLAIN)
    values[is_plain] = _floats(cells.filter(is_plain))
    return values


def _floats(cells: pa.Array) -> np.ndarray:
    return pc.ascii_ltrim(cells, "+").cast(pa.float64()).to_numpy()
