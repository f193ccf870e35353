"""Numbers as people and spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import is_among, mask

# What stands for a missing value among numbers. Among words, each may be a real category.
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "<na>", "<null>", "\\n"}
    | {"?", ".", "..", "-", "--", "–", "—"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)

_RUN = 1 << 15  # cells
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"[1-9]\d{0,2}((,\d{3})+|( \d{3})+|(['’]\d{3})+|(,\d\d)+,\d{3})(\.\d*)?"
_AMOUNT = rf"([$€£¥] ?)?({_GROUPED}|\d+\.?\d*|\.\d+)([eE][+\-−]?\d+)?( ?[$€£¥%])?"
# A minus comes before, or, as accountants have it, after or as brackets.
_FORMATTED = rf"^(([$€£¥]?[+\-−–])?{_AMOUNT}|{_AMOUNT}-|\({_AMOUNT}\))$"
_INFINITE = r"(?i)^[+\-−]?(inf|infinity|∞)$"


def parse(cells: pa.Array, decimal: str = ".") -> np.ndarray:
    """Each cell's value with this decimal mark, or NaN where it is no number."""
    if decimal == ",":
        for old, new in ((".", "\0"), (",", "."), ("\0", ",")):
            cells = pc.replace_substring(cells, old, new)
    return np.concatenate([_parse_run(cells[first : first + _RUN]) for first in range(0, len(cells) or 1, _RUN)])


def _parse_run(cells: pa.Array) -> np.ndarray:
    with suppress(pa.ArrowInvalid):  # most runs hold nothing but plain numbers
        cells[::256].cast(pa.float64())  # each failure is slow, so a few cells are tried first
        if np.isfinite(values := cells.cast(pa.float64()).to_numpy(zero_copy_only=False)).all():
            return values
    is_plain = mask(pc.match_substring_regex(cells, PLAIN))
    values = np.empty(len(cells))
    values[is_plain] = _floats(cells.filter(is_plain))
    others = cells.filter(~is_plain).dictionary_encode()
    values[~is_plain] = _parse_formatted(others.dictionary)[others.indices.to_numpy()]
    return values


def is_missing_word(cells: pa.Array) -> np.ndarray:
    return is_among(pc.ascii_lower(cells), MISSING_WORDS)


def is_number(cells: pa.Array) -> np.ndarray:
    """Whether each cell is a number with either decimal mark."""
    found = ~np.isnan(parse(cells))
    found[~found] = ~np.isnan(parse(cells.filter(~found), ","))
    return found


def _parse_formatted(cells: pa.Array) -> np.ndarray:
    cells = pc.utf8_normalize(cells, "NFKC")  # Full-width digits and no-break spaces.
    values = np.where(mask(pc.match_substring_regex(cells, _INFINITE)), np.inf, np.nan)
    is_formatted = mask(pc.match_substring_regex(cells, _FORMATTED))
    cells = pc.replace_substring_regex(cells.filter(is_formatted), "[−–]", "-")
    signs = np.where(mask(pc.match_substring_regex(cells, r"^[$€£¥]?[-(]|-$")), -1, 1)
    divisors = np.where(mask(pc.match_substring(cells, "%")), 100, 1)
    digits = pc.utf8_trim(pc.replace_substring_regex(cells, r"[^\d.eE-]", ""), "-")
    values[is_formatted] = signs * _floats(digits) / divisors
    return values


def _floats(cells: pa.Array) -> np.ndarray:
    return pc.ascii_ltrim(cells, "+").cast(pa.float64()).to_numpy()
