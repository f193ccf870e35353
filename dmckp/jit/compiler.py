"""How inner loops are compiled and cached."""

import hashlib
import re
import sys
import tempfile
import types
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core.registry import cpu_target

from dmckp.jit.interrupts import off_main_thread

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets them vectorise. "nnan" and "ninf" stay off: NaN and infinity keep their meaning.
# But `isfinite` is x − x underneath, which reordering may cancel: compare with infinity instead.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


_SOURCES = [
    path
    for path in sorted(Path(__file__).parents[1].rglob("*.py"))
    if re.search(rb"\n@(compiled|intrinsic)|= compiled\(", path.read_bytes())
]


def _cache_folder() -> str:
    """A folder for each compiler, processor and state of the source: numba misses a change to a callee's file."""
    compiler = numba.__version__, sys.implementation.cache_tag, cpu_target.target_context.codegen().magic_tuple()
    digest = hashlib.sha256(b"".join([repr(compiler).encode(), *map(Path.read_bytes, _SOURCES)])).hexdigest()
    homes = [numba.config.CACHE_DIR, Path(__file__).parents[1] / "__pycache__", platformdirs.user_cache_path("dmckp")]
    folders = [Path(home, f"numba-{digest[:12]}").absolute() for home in homes if home]
    return str(next(filter(_is_writable, folders), folders[0]))


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


_CACHE_FOLDER = _cache_folder()


def compiled(function: Function, variant: str = "", **options: Any) -> Function:
    """Compile on first use, and keep the result on disk where that is possible.

    numba's cache takes no lock, so call each function with one signature only: see `plain`. For a second
    signature, compile the function again as a named variant, which has files of its own. A function that Python
    calls must return no array: see `interrupts`.
    """
    if variant:
        function = cast(Function, types.FunctionType(function.__code__, function.__globals__))
        function.__qualname__ += f"_{variant}"
    dispatcher = _cached(function, _OPTIONS | options) or numba.njit(**_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher.compile = off_main_thread(dispatcher.compile)
    return cast(Function, dispatcher)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """None unless its code goes to our folder. Where that cannot be written, numba turns to one without the digest."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write
        return None
    finally:
        numba.config.CACHE_DIR = users_folder
    is_ours = numba.config.DISABLE_JIT or Path(dispatcher.stats.cache_path).is_relative_to(_CACHE_FOLDER)
    return dispatcher if is_ours else None


def compiled_leaf(function: Function) -> Function:
    """For a function that makes no array. It then counts no references, which costs more than a short loop does."""
    return compiled(function, _nrt=False)


def plain(values: Any, dtype: Any = np.float64) -> np.ndarray:
    """A contiguous, writable array, copied only if need be: numba compiles anew for any other kind."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


def warm_mark(function: Any) -> Path | None:
    """A file, beside the function's cached code, whose presence says that all code is there.

    It is named after the sources' times, since numba may take those for their state.
    """
    folder = function.stats.cache_path
    times = hashlib.sha256(repr([path.stat().st_mtime for path in _SOURCES]).encode()).hexdigest()
    return Path(folder, f"warm-{times[:12]}") if folder else None
