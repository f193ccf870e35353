"""Inputs reach workers as a task's result or through the store, because scattered data dies with its worker."""

import hashlib
import pickle
import uuid
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from dmckp.errors import DmckpError
from dmckp.runtime import files

LARGEST_INLINE = 8 << 20


@dataclass(frozen=True)
class Parcel:
    digest: str  # travels with the task, so a file that someone else changed is never unpickled
    url: str | None = None
    inline: bytes = field(default=b"", compare=False, repr=False)  # a small parcel needs no shared store

    def open(self) -> Any:
        return _load(self)


def post(content: Any, cache_url: str) -> Parcel:
    packed = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
    digest = hashlib.sha256(packed).hexdigest()
    if len(packed) <= LARGEST_INLINE:
        return Parcel(digest, inline=packed)
    url = f"{cache_url}/parcels/{uuid.uuid4().hex}.parcel"
    files.write_bytes(url, packed)
    return Parcel(digest, url)


@lru_cache(maxsize=3)
def _load(parcel: Parcel) -> Any:
    if parcel.url is None:
        return pickle.loads(parcel.inline)
    try:
        packed = files.read_bytes(parcel.url)
    except FileNotFoundError:
        raise DmckpError(
            f"A worker cannot see {parcel.url}. Give --cache a folder or URL that all workers share."
        ) from None
    if hashlib.sha256(packed).hexdigest() != parcel.digest:
        raise DmckpError(f"{parcel.url} changed during the run. Run the same command again.")
    return pickle.loads(packed)
