"""The ways in which a dataset of the catalogue cannot be had."""

from dmckp.errors import DmckpError


class DatasetUnavailable(DmckpError):
    """No sound copy of a dataset was found. Work on other datasets can go on."""


class NoPublicSource(DatasetUnavailable):
    """The dataset was never published, so its absence is not a failure."""


class SourceFailed(Exception):
    """One source gave no sound copy. The message is a clause for the `DatasetUnavailable` that may follow."""
