"""Large inputs reach workers through the store, because scattered data dies with its worker."""

import hashlib
import pickle
import uuid
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dmckp.errors import DmckpError
from dmckp.runtime import files


@dataclass(frozen=True)
class Parcel:
    url: str
    digest: str  # travels with the task, so a file that someone else changed is never unpickled

    def open(self) -> Any:
        return _load(self)


def post(content: Any, cache_url: str) -> Parcel:
    packed = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
    parcel = Parcel(f"{cache_url}/parcels/{uuid.uuid4().hex}.parcel", hashlib.sha256(packed).hexdigest())
    files.write_bytes(parcel.url, packed)
    return parcel


@lru_cache(maxsize=3)
def _load(parcel: Parcel) -> Any:
    try:
        packed = files.read_bytes(parcel.url)
    except FileNotFoundError:
        raise DmckpError(
            f"A worker cannot see {parcel.url}. Give --cache a folder or URL that all workers share."
        ) from None
    if hashlib.sha256(packed).hexdigest() != parcel.digest:
        raise DmckpError(f"{parcel.url} changed during the run. Run the same command again.")
    return pickle.loads(packed)
