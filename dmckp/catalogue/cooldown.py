"""A short memory of failed connections, so that a suite waits for a dead site once, not once per dataset."""

import time

from dmckp.catalogue.unavailable import SourceFailed

SECONDS = 60.0

_failures: dict[str, tuple[float, str]] = {}


def remember_failure(place: str, reason: str) -> SourceFailed:
    """Note that `place` failed, and return the error to raise."""
    _failures[place] = (time.monotonic(), reason)
    return SourceFailed(reason)


def raise_if_just_failed(place: str) -> None:
    """Repeat the last failure of `place`, if it is recent."""
    if place in _failures:
        when, reason = _failures[place]
        if time.monotonic() - when < SECONDS:
            raise SourceFailed(reason)
