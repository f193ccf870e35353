"""Texts that are dates."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

ORDERS = ("%d %m", "%m %d")
_SHAPE = re.compile(r"\w+ \w+ \d+( \d+:.*)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def date_readings(texts: Sequence[str]) -> dict[str, dict[str, pd.Timestamp]]:
    """The dates, for each order that reads the most of them. The order is "" where it makes no difference."""
    spaced = {text: re.sub(r"[-/.,\s]+|(?<=\d)T(?=\d)", " ", text).strip() for text in texts}
    dates = pd.Series({text: parts for text, parts in spaced.items() if _SHAPE.fullmatch(parts)}, dtype=object)
    if dates.empty:
        return {}
    readings: dict[str, dict[str, pd.Timestamp]] = {order: {} for order in ORDERS}
    for order, found in readings.items():
        for day, time in itertools.product((*_DAYS, f"{order} %Y", f"{order} %y"), _TIMES):
            found.update(pd.to_datetime(dates, format=day + time, errors="coerce").dropna().items())
    first, second = readings.values()
    if first == second:
        return {"": first}
    return {order: found for order, found in readings.items() if len(found) == max(len(first), len(second))}


def days(texts: Sequence[str | None], order: str = "") -> tuple[np.ndarray, str]:
    """Days since 1970, NaN for what is no date; and the order of day and month, which is the given one if that fits.

    A time zone is dropped, so that the hour stays the local one.
    """
    iso = pd.Series([text[:19] if text and _ISO.fullmatch(text) else None for text in texts], dtype=object)
    stamps = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    found = ((stamps - pd.Timestamp(0)).dt.total_seconds() / 86400).to_numpy(float, copy=True)
    readings = date_readings([text for text, day in zip(texts, found, strict=True) if text and np.isnan(day)])
    order = order if order in readings else next(iter(readings), "")
    for k, text in enumerate(texts if readings else ()):
        if text in readings[order]:
            found[k] = readings[order][text].timestamp() / 86400
    return found, order
