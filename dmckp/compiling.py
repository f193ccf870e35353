"""How inner loops are compiled and cached."""

import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets them vectorise. "nnan" and "ninf" stay off: NaN and infinity keep their meaning.
# But `isfinite` is x − x underneath, which reordering may cancel: compare with infinity instead.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def _cache_folder() -> str:
    """A folder named after all compiled source: numba alone misses a change to a callee in another file."""
    package = Path(__file__).parent
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    digest = hashlib.sha256(
        b"".join(text for text in sources if b"\n@compiled" in text or b"\n@intrinsic" in text)
    ).hexdigest()
    return str(Path(numba.config.CACHE_DIR or package / "__pycache__") / f"numba-{digest[:12]}")


_CACHE_FOLDER = _cache_folder()


def compiled(function: Function, variant: str = "", **options: Any) -> Function:
    """Compile on first use, and keep the result on disk where that is possible.

    numba's cache takes no lock, so call each function with one signature only: see `plain`. For a second
    signature, compile the function again as a named variant, which has files of its own.
    """
    if variant:
        function = cast(Function, types.FunctionType(function.__code__, function.__globals__))
        function.__qualname__ += f"_{variant}"
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # nowhere to write
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def compiled_leaf(function: Function) -> Function:
    """For a function that makes no array. It then counts no references, which costs more than a short loop does."""
    return compiled(function, _nrt=False)


def plain(values: Any, dtype: Any = np.float64) -> np.ndarray:
    """A contiguous, writable array, copied only if need be: numba compiles anew for any other kind."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


def has_cached_code(function: Any) -> bool:
    """Where numba will look for it: a copied installation brings files along that it does not use."""
    folder = function.stats.cache_path
    return bool(folder) and any(Path(folder).glob(f"*.{function.__qualname__}-*.nbi"))
