"""Every worker must run this release and see the store. One that writes to a disk of its own loses tiles."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

from dmckp import version
from dmckp.errors import DmckpError, InputError
from dmckp.runtime import files, payload


class UnfitWorker(DmckpError):
    """A worker that must get no tasks. The arguments are its address, and what is wrong with it."""

    def __str__(self) -> str:
        return f"The worker {self.args[0]} {self.args[1]}"


@dataclass(frozen=True)
class Admission:
    release: str
    cache_url: str | None = None
    token_url: str | None = None

    def check(self, address: str) -> None:
        """Runs on a worker before each task, so that one that joins late is checked too."""
        if fault := _fault(self):
            raise UnfitWorker(address, fault)


@cache
def _fault(admission: Admission) -> str | None:
    if admission.release != version.__version__:
        return f"runs dmckp {version.__version__}, not {admission.release}. Install the same release everywhere."
    try:
        visible = admission.token_url is None or files.exists(admission.token_url)
    except Exception:  # no driver, no credentials, no route: it cannot see the store either way
        visible = False
    return (
        None if visible else f"cannot see {admission.cache_url}. Give --cache a folder or URL that all workers share."
    )


@contextmanager
def admission_to(cache_url: str) -> Iterator[Admission]:
    """Leaves a token in the store for as long as the run lasts."""
    token_url = f"{cache_url}/parcels/{uuid.uuid4().hex}.token"
    try:
        files.write_bytes(token_url, b"dmckp")
    except DmckpError:
        raise
    except Exception as error:  # each URL driver has errors of its own
        raise InputError(
            f"Cannot write to the cache {cache_url} ({error}). Check it, or choose another --cache."
        ) from None
    payload.sweep(cache_url)
    try:
        yield Admission(version.__version__, cache_url, token_url)
    finally:
        with suppress(OSError):
            files.remove(token_url)
