"""Dates and times as people and spreadsheets write them."""

import datetime
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.io.cells import matches, texts

CLOCK = r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)?"

_NAMES = (  # in English, German, French, Spanish, Italian, Portuguese and Dutch
    "january januar janvier janv enero gennaio janeiro januari",
    "february februar février févr febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet juil julio luglio julho",
    "august août agosto augustus",
    "september sept septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {own: k for k, names in enumerate(_NAMES, 1) for name in names.split() for own in (name, name[:3])}
_MONTHS = {name: k for name, k in _MONTHS.items() if name != "jui"} | {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
_HOURS_EAST = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
_HOURS_EAST |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_MONTH, _BETWEEN = "|".join(_MONTHS), r"(?:st|nd|rd|th)?(?:[-/.,] ?| de | )"
_STAMP = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<a>\d{{1,4}}|{_MONTH}){_BETWEEN}(?P<b>\d{{1,4}}|{_MONTH})"
    rf"(?:{_BETWEEN}(?P<c>\d{{1,4}}))?(?:(?:[ t,:_]+| at ){CLOCK}"
    rf" ?(?P<zone>{'|'.join(_HOURS_EAST)})?(?:(?P<east>[+-]\d\d?):?(?P<minutes_east>\d\d)?)?)?$"
)
# Forms without separators get some; and numbers such as 2021.5 lose theirs, being no months.
_RESPELLINGS = (
    (r"\s+", " "),
    (r"^(\d+)[., ](\d+)$", ""),
    (r"^(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]", r"\1-\2-\3"),
    (r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", r"\1-\2-\3"),
    (r"^((?:19|20)\d\d)(\d\d)$", r"\1-\2"),
    (r"^((?:19|20)\d\d|9999)(\d\d)(\d\d)[t ]?(\d\d)(\d\d)(\d\d)(\D|$)", r"\1-\2-\3 \4:\5:\6\7"),
    (r"^((?:19|20)\d\d|9999)(\d\d)(\d\d)(\D|$)", r"\1-\2-\3\4"),
    (rf"^(\d+)({_MONTH})", r"\1 \2"),
    (rf"({_MONTH})(\d\d)", r"\1 \2"),
    (r" (\d\d?) ?([ap]m)$", r" \1:00 \2"),
)
_PLACEHOLDER = r"(^|\D)9999(\D|$|1231)|^000[01]-|^0+([-/.]0+)*$"  # what databases write for "never"


class Dates:
    """Texts, taken apart once. What they mean may still depend on the order of day and month, and on the century."""

    def __init__(self, cells: pa.Array) -> None:
        self.is_placeholder = matches(cells, _PLACEHOLDER)
        self.offsets = np.full(len(cells), np.nan)  # from UTC, in minutes
        self._iso: np.ndarray | None = None
        with suppress(pa.ArrowInvalid):  # many times faster, and all that most columns need
            cells[:1].cast(pa.timestamp("us"))
            self._iso = cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
            cells = cells[:0]
        if not pc.all(pc.string_is_ascii(cells)).as_py():  # pyarrow 18 would leave accents apart from their letters
            cells = pa.array([unicodedata.normalize("NFKC", text) for text in cells.to_pylist()], cells.type)
        cells = pc.utf8_lower(cells)
        for pattern, respelt in _RESPELLINGS:
            cells = pc.replace_substring_regex(cells, pattern, respelt)
        parts = fields_of(cells, _STAMP)
        self._fields = np.array([np.fmax(_numbers(parts[k]), _looked_up(parts[k], _MONTHS)) for k in "abc"])
        self._digits = np.array([pc.count_substring_regex(parts[k], r"\d").to_numpy() for k in "abc"])
        self._is_name = np.array([matches(parts[k], r"^\pL") for k in "ab"])
        self._seconds = seconds_of(parts)
        self._seconds[self._seconds > 86400] = np.nan
        if self._iso is None:
            minutes = np.nan_to_num(_numbers(parts["minutes_east"])) * np.where(matches(parts["east"], "-"), -1, 1)
            stated = 60 * _numbers(parts["east"]) + minutes
            self.offsets = np.where(np.isnan(stated), 60 * _looked_up(parts["zone"], _HOURS_EAST), stated)

    def read(self, order: str, first_year: int | None = None) -> np.ndarray:
        """The times on the clock, with NaT for what is no date. A year of two digits is `first_year` or later."""
        times = self._iso
        if times is None:
            year, month, day = self._calendar(order)
            first_year = first_year or _first_year(year[year < 100])
            year = np.where(year < 100, first_year + (year - first_year) % 100, year)
            is_date = (year >= 1000) & (month <= 12) & (day <= 31) & ~np.isnan(self._seconds)
            codes, days = pd.factorize(np.where(is_date, 10_000 * year + 100 * month + day, 0).astype(np.int64))
            midnights = pd.to_datetime(days.astype(str), format="%Y%m%d", errors="coerce").to_numpy("M8[us]")
            times = midnights[codes] + np.round(1e6 * np.nan_to_num(self._seconds)).astype("m8[us]")
        return np.where(self.is_placeholder, np.datetime64("NaT", "us"), times)

    def may_lack_years(self) -> bool:
        """Whether Jan-21 stands among so many numbers up to 31 that they must be days."""
        numbers = np.unique(self._fields[1, self._is_name[0] & (self._digits[1] <= 2) & (self._digits[2] == 0)])
        return len(numbers) >= 15 and 28 <= numbers[-1] <= 31

    def needs_order(self) -> bool:
        """Whether any is written as 1/2/2024 is."""
        return bool(self._has_order().any())

    def _has_order(self) -> np.ndarray:
        return (self._digits[0] <= 2) & (self._digits[2] > 0) & ~self._is_name.any(axis=0)

    def _calendar(self, order: str) -> np.ndarray:
        """Each one's year, month and day."""
        has_day, has_order = self._digits[2] > 0, self._has_order()
        forms = np.select(
            [(self._digits[0] == 4) & has_day, self._digits[0] == 4, has_order, ~has_day, self._is_name[0]],
            ["ymd", "ymd", order, "myd", "mdy"],
            "dmy",
        )
        places = np.array([np.char.find(forms, letter) for letter in "ymd"])
        fields = np.take_along_axis(np.where(self._digits + self._fields > -1, self._fields, 1), places, axis=0)
        year_digits, day_digits = np.take_along_axis(self._digits, places[::2], axis=0)
        is_month = (year_digits == 2) & self._is_name[0] | (np.abs(fields[0] - 2000) <= 200)  # not 10-14, nor 555-12
        is_date = np.isin(year_digits, (2, 4)) & np.where(has_day, np.isin(day_digits, (1, 2)), is_month)
        return np.where(is_date & ((year_digits == 2) | (fields[0] >= 100)), fields, np.nan)


def fields_of(cells: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The named groups; empty where the pattern does not match."""
    found = pc.extract_regex(cells, pattern)
    return {field.name: own.fill_null("") for field, own in zip(found.type, found.flatten(), strict=True)}


def seconds_of(parts: dict[str, pa.Array]) -> np.ndarray:
    """Since midnight, from the groups of `CLOCK`."""
    hour, minute, second = (np.nan_to_num(_numbers(parts[name])) for name in ("hour", "minute", "second"))
    hour = np.where(matches(parts["half"], "."), hour % 12 + 12 * matches(parts["half"], "^p"), hour)
    return 3600 * hour + 60 * minute + second


def _first_year(years: np.ndarray) -> int:
    """Of the century that keeps years of two digits together, with their middle no more than five years ahead."""
    this_year = datetime.date.today().year
    ages = np.unique((this_year - years) % 100) if len(years) else np.zeros(1)
    youngest = int(np.diff(ages, prepend=ages[-1] - 100).argmax())  # it follows the widest gap
    ages = np.append(ages[youngest:], ages[:youngest] + 100)
    middle = (ages[0] + ages[-1]) / 2
    return this_year - int((middle + 5) % 100 - 5) - 50


def _numbers(cells: pa.Array) -> np.ndarray:
    cells = pc.replace_substring(pc.ascii_ltrim(cells, "+"), ",", ".")
    cells = pc.if_else(pc.match_substring_regex(cells, r"^-?\d"), cells, None)
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _looked_up(cells: pa.Array, known: dict[str, int]) -> np.ndarray:
    places = pc.index_in(cells, texts(list(known))).fill_null(-1).to_numpy()
    return np.array([*known.values(), np.nan])[places]
