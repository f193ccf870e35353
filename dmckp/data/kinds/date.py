"""Dates, perhaps with a time and a zone; and times without a date."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmckp.data.column import Column
from dmckp.data.kinds.kind import Kind
from dmckp.io.cells import is_among, matches
from dmckp.io.dates import CLOCK, Dates, fields_of, seconds_of
from dmckp.io.matching import warn_unseen
from dmckp.io.request import ORDERS, listed

LOCAL = "local"  # the zone of models that take each time by its own clock
SMALLEST_AS_NUMBER = 190001  # January 1900
_SHAPE = (
    r"(?i)^(\d{6}|[\pL\d]{1,10}[-/., ]+[\pL\d]|\d+\pL{3}\d|\d{4}[q年년])"  # a quick test, before they are taken apart
)
_TWO_FIELDS = r"^\d+:\d\d$"
_STRAYS = 0.05  # of the distinct values
_FEWEST_IN_DOUBT = 4  # fewer dates of no clear order do as well as categories
_FEWEST_AS_NUMBERS = 6  # dates such as 202101, of which fewer may be amounts
_CLEARLY = 4  # times more even, or more compact


@dataclass(frozen=True)
class Date(Kind):
    """Of a date type, or texts such as 2021-03-15T10:30+01:00, 3/15/21 3:00 PM, 20210315, 2021-03 or Mar-21."""

    name = "date"
    dtype = "M"
    fits_categories = True
    order: str | None = None  # of day, month and year, if training showed one
    zone: str | None = None
    first_year: int | None = None  # of the century for years of two digits
    gaps: Sequence[str] = ()  # the training texts that were no dates

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        options = column.source.options
        if column.cells.dtype.kind == "M":
            zone = column.cells.dt.tz and pa.lib.tzinfo_to_string(column.cells.dt.tz)
            return cls(options.date_order, zone or options.time_zone, _first_year(column.cells.dt.year.to_numpy(float)))
        if not column.has_digits or 2 * matches(column.texts, _SHAPE).sum() <= (~column.is_missing_word).sum():
            return None
        dates = Dates(column.texts)
        readings = {order: dates.read(order) for order in (ORDERS if dates.needs_order() else ORDERS[:1])}
        is_date = np.logical_or.reduce(~np.isnat(list(readings.values())))
        is_stray = ~is_date & ~column.is_missing_word & ~dates.is_placeholder
        if not _are_dates(column, is_date, is_stray):
            return None
        if dates.may_lack_years():
            cure = f"Write the years too, or give {column.source.flag('categorical', column.name)}."
            raise column.error(is_date, f"may be a month and its year, or a month and its day. {cure}")
        order = options.date_order if len(readings) == 1 else _order(column, readings)
        if len(readings) > 1 and order is None:
            return None
        times = readings.get(order or "", readings[ORDERS[0]])
        if (is_mixed := is_date & np.isnat(times)).any():
            raise column.error(is_mixed, f"is not in the order {order}, as most of the column is. Write all alike.")
        if gaps := column.texts.filter(is_stray).to_pylist():
            column.source.note(f"Read as missing among the dates of {column.name!r}: {listed(gaps)}.")
        years = pd.DatetimeIndex(times).year.to_numpy(float)
        return cls(order, options.time_zone or _zone(dates.offsets[is_date]), _first_year(years), gaps)

    def convert(self, column: Column) -> pd.DatetimeIndex:
        if column.cells.dtype.kind == "M":
            times = pd.DatetimeIndex(column.cells).as_unit("us")
            times = times.where((times.year > 1) & (times.year < 9999))  # what databases write for "never"
            return self._zoned(column, times.tz_localize(None), times.tz_convert("UTC") if times.tz else None)
        dates = Dates(column.texts)
        times = self._read(column, dates)
        is_unread = np.isnat(times) & ~column.is_missing_word & ~dates.is_placeholder
        is_unread &= ~is_among(column.texts, self.gaps)
        if (is_wrong := is_unread & matches(column.texts, r"\d")).any():
            raise column.stray(is_wrong, "is no date, as the column had in training")
        unseen = zip(column.texts.filter(is_unread).to_pylist(), column.counts[is_unread].tolist(), strict=True)
        warn_unseen({column.name: Counter(dict(unseen))}, "The table")
        clocks = pd.DatetimeIndex(column.by_row(times, "NaT"))
        if np.isnan(dates.offsets).all():
            return self._zoned(column, clocks, None)
        return self._zoned(
            column, clocks, (clocks - pd.to_timedelta(column.by_row(dates.offsets), "m")).tz_localize("UTC")
        )

    def _read(self, column: Column, dates: Dates) -> np.ndarray:
        """In the trained order. If there is none, a date such as 1/2/2024 needs another that shows the order."""
        if not dates.needs_order():
            return dates.read(ORDERS[0], self.first_year)
        given = column.source.options.date_order
        readings = {
            order: dates.read(order, self.first_year) for order in ORDERS if order in ("dmy", "mdy", self.order, given)
        }
        if given and _most_read(readings, given) == given:
            return readings[given]
        if self.order is None and given != "ymd" and self.first_year and not column.source.conventions.date_order:
            # 21-03-04 may start with its year, if that is no further from the trained ones.
            other, middle = dates.read("ymd", self.first_year), np.datetime64(f"{self.first_year + 49}-07")
            if (np.abs(other - middle) <= np.fmin(*(np.abs(each - middle) for each in readings.values()))).all():
                readings["ymd"] = other
        order = self.order or _most_read(readings, column.source.conventions.date_order)
        times, *others = sorted(readings.values(), key=lambda each: each is not readings.get(order or ""))
        is_ambiguous = np.any([(times < each) | (times > each) for each in others], axis=0)
        is_other = np.isnat(times) & ~np.isnat(others).all(axis=0)
        if is_ambiguous.any() and (order is None or is_other.any()):
            raise _ambiguity(column, is_ambiguous, sorted(readings), is_training=False)
        if self.order is None:
            column.source.conventions.date_order = column.source.conventions.date_order or order
        return np.where(is_other, np.fmin.reduce(others), times)

    def _zoned(self, column: Column, clocks: pd.DatetimeIndex, instants: pd.DatetimeIndex | None) -> pd.DatetimeIndex:
        """In the trained zone, which is also that of a time that states none."""
        zone = self.zone or column.source.options.time_zone
        if zone == LOCAL or (zone is None and instants is None):
            return clocks
        if zone is None:
            cure = f"Give {column.source.flag('time_zone', 'ZONE')}" if column.source.path else "Convert them"
            raise column.source.error(
                f"Column {column.name!r} states time zones, and training did not. {cure}, to have them by the clock "
                "that training went by."
            )
        placed = clocks.tz_localize(zone, ambiguous=np.ones(len(clocks), bool), nonexistent="shift_forward")
        return placed if instants is None else placed.where(instants.isna(), instants.tz_convert(zone))


@dataclass(frozen=True)
class Time(Kind):
    """Times of day and durations, such as 3:00 PM or 26:10:05, as seconds."""

    name = "time"
    dtype = "f"
    has_minutes_first: bool = False  # whether 59:30 is under an hour

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        if not column.has_digits or not np.isnan(column.stored).all() or cls()._seconds(column)[1].any():
            return None
        firsts = cls()._seconds(column)[0][matches(column.texts, _TWO_FIELDS)] // 3600
        return cls(bool(24 < firsts.max(initial=0) < 60))

    def convert(self, column: Column) -> np.ndarray:
        seconds, is_unread = self._seconds(column)
        if is_unread.any():
            raise column.stray(is_unread, "is no time such as 15:30, as the column had in training")
        return column.by_row(seconds)

    def _seconds(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """The seconds, and which values are neither times nor gaps. Numbers are seconds already."""
        parts = fields_of(pc.ascii_lower(column.texts), rf"^(?:(?P<days>\d+) days?,? )?{CLOCK}$")
        days = pc.utf8_lpad(parts["days"], 1, "0").cast(pa.float64()).to_numpy()
        seconds = np.where(matches(parts["hour"], "."), 86400 * days + seconds_of(parts), column.stored)
        seconds[matches(column.texts, _TWO_FIELDS) & self.has_minutes_first] /= 60
        return seconds, np.isnan(seconds) & ~column.is_missing_word


def _are_dates(column: Column, is_date: np.ndarray, is_stray: np.ndarray) -> bool:
    if matches(column.texts.filter(is_date), r"^\d+$").all():
        is_short = matches(column.texts.filter(is_date), r"^\d{6,7}$").any()
        return not is_stray.any() and is_date.sum() >= (_FEWEST_AS_NUMBERS if is_short else 2)
    if is_stray.sum() >= is_date.sum():
        return False
    if is_stray.sum() > max(1, _STRAYS * len(is_date)):
        if is_stray.sum() > is_date.sum() / 4:
            return False  # such as numbers of versions
        raise column.stray(is_stray, "is no date, unlike most of the column", may_be_categories=True)
    return True


def _order(column: Column, readings: dict[str, np.ndarray]) -> str | None:
    """That which reads most dates; or spaces them evenly, as the firsts of months are; or the table's."""
    conventions, given = column.source.conventions, column.source.options.date_order
    found = {order: np.unique(times[~np.isnat(times)].astype("M8[D]")).astype(int) for order, times in readings.items()}
    counts = {order: (~np.isnat(times)).sum() for order, times in readings.items()}
    orders = [order for order in readings if counts[order] == max(counts.values())]
    if given in orders:
        return given
    if len(orders) > 1 and "ymd" in orders and _CLEARLY * np.ptp(found["ymd"]) >= np.ptp(found[orders[0]]):
        orders.remove("ymd")  # 21/03/15 is seldom written, and then gathers what would be spread over thirty years
    if len(orders) > 1 and len(found[orders[0]]) >= _FEWEST_IN_DOUBT:
        unevenness = {order: np.diff(found[order]).max() / np.median(np.diff(found[order])) for order in orders}
        orders = [order for order in orders if unevenness[order] < _CLEARLY * min(unevenness.values())]
    if len(orders) == 1:
        conventions.date_order = conventions.date_order or orders[0]
        return orders[0]
    if conventions.date_order in orders or len(column.texts) < _FEWEST_IN_DOUBT:
        return conventions.date_order if conventions.date_order in orders else None
    first, second = (readings[order] for order in orders[:2])
    if not (is_ambiguous := (first < second) | (first > second)).any():
        return orders[0]
    raise _ambiguity(column, is_ambiguous, orders, is_training=True)


def _most_read(readings: dict[str, np.ndarray], otherwise: str | None) -> str | None:
    counts = {order: (~np.isnat(times)).sum() for order, times in readings.items()}
    best = [order for order, count in counts.items() if count == max(counts.values())]
    return best[0] if len(best) == 1 else otherwise if otherwise in best else None


def _ambiguity(column: Column, is_ambiguous: np.ndarray, orders: list[str], is_training: bool) -> Exception:
    cure = "Give " + " or ".join(column.source.flag("date_order", order) for order in orders)
    cure = cure if column.source.path or is_training else "Convert the column by pandas.to_datetime, with its format"
    return column.error(is_ambiguous, f"has its day, month and year in no clear order. {cure}.")


def _zone(offsets: np.ndarray) -> str | None:
    """The commonest offset from UTC."""
    found, counts = np.unique(offsets[~np.isnan(offsets)].astype(int), return_counts=True)
    if not len(found):
        return None
    minutes = int(found[counts.argmax()])
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def _first_year(years: np.ndarray) -> int | None:
    """Of the hundred around the trained ones."""
    years = years[(years > 1) & (years < 9999)]
    return int((years.min() + years.max()) // 2) - 49 if len(years) else None
