"""The user's own modules: hashed into keys, so that an edit makes results stale, and sent to the workers.

A module is the user's own unless it is installed, as Python's and the workers' libraries are.
"""

import ast
import hashlib
import importlib.util
import inspect
import re
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cloudpickle

_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_INSTALLED = [Path(folder).resolve() for folder in _LIBRARIES] + [Path(__file__).resolve().parents[1]]
_NOTED: dict[str, dict[str, bytes]] = {}  # for each module in use, its sources as they were when it was imported
_FOLDERS: list[str] = []  # of the experiments that were read
_PICKLING = threading.Lock()


def is_own(file: str) -> bool:
    return file.endswith(".py") and not any(map(Path(file).resolve().is_relative_to, _INSTALLED))


def module_in(path: str) -> str:
    """Of "module:name" or "module.Name"."""
    return path.partition(":")[0] if ":" in path else path.rpartition(".")[0] or path


def lies_in(module: str, folder: Path) -> bool:
    top = folder / module.partition(".")[0]
    return top.with_suffix(".py").is_file() or top.is_dir()


def use_folder(folder: Path) -> None:
    sys.path[:] = [each for each in sys.path if each not in _FOLDERS]
    if str(folder) not in sys.path:
        _FOLDERS[:] = [str(folder), *(each for each in _FOLDERS if each != str(folder))]
    sys.path += _FOLDERS


def note(module: str, anew: bool = False) -> None:
    """Call it as the module is imported: its file may be edited while this process still runs the old code."""
    if (anew or module not in _NOTED) and module != "__main__" and not re.match(r"(dmckp|sklearn)(\.|$)", module):
        _NOTED[module] = _sources(module)


def forget_if_edited(module: str) -> None:
    importlib.invalidate_caches()
    if not _NOTED.get(module) or not is_own(_file(module)):
        return
    loaded = {name: sys.modules.pop(name) for name in _NOTED[module] if name in sys.modules}
    if _sources(module) in (_NOTED[module], {}):
        sys.modules.update(loaded)
        return
    for name in loaded:
        _NOTED.pop(name, None)
        with suppress(OSError):  # compiled files go by the second, which a quick edit may share
            Path(str(loaded[name].__cached__)).unlink()


def hashes(*things: Any) -> list[str]:
    """Of the code behind functions, classes and their instances, or those in lists and dicts. Ours has none."""
    texts = dict.fromkeys(text for thing in things for text in _code(thing))
    return [hashlib.sha256(text).hexdigest() for text in texts]


def pickled(content: Any) -> bytes:
    """With the user's own classes and functions whole, so that a worker needs no copy of their files."""
    names = {name for sources in _NOTED.values() for name in sources if is_own(_file(name))}
    with _PICKLING, ExitStack() as registered:
        for name in (names & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return cloudpickle.dumps(content)


def _code(thing: Any) -> Iterator[bytes]:
    if isinstance(thing, Mapping | list | tuple):
        for each in thing.values() if isinstance(thing, Mapping) else thing:
            yield from _code(each)
        return
    if not isinstance(thing, type) and hasattr(thing, "get_params"):
        yield from _code(thing.get_params(deep=False))
    kind = thing if isinstance(thing, type) or inspect.isroutine(thing) else type(thing)
    for each in getattr(kind, "__mro__", [kind]):
        module = getattr(each, "__module__", None) or "builtins"
        if module.partition(".")[0] in {*sys.stdlib_module_names, "dmckp", "sklearn", "numpy"} - {"__main__"}:
            continue
        note(module)
        yield from _NOTED.get(module, {}).values() or _typed_in(each)


def _typed_in(thing: Any) -> Iterator[bytes]:
    """The code of a notebook or script: its instructions, and the functions and plain values that they use."""
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    pending, seen = [getattr(each, "__func__", getattr(each, "fget", each)) for each in members], set()
    while pending:
        each = pending.pop()
        if isinstance(each, str | int | float | tuple | list | dict):
            yield re.sub(" at 0x[0-9a-f]+", "", repr(each)).encode()
        elif inspect.iscode(each):
            yield each.co_code + repr(each.co_names).encode()
            pending += each.co_consts
        elif inspect.isfunction(each) and each.__module__ == thing.__module__ and each not in seen:
            seen.add(each)
            used = inspect.getclosurevars(each)
            pending += [each.__code__, each.__defaults__, *used.nonlocals.values(), *used.globals.values()]


def _file(module: str) -> str:
    """Where it is, or would be, imported from; found without running any of it."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return file
    top, *rest = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return ""
    if spec is None or not rest:
        return (spec and spec.origin) or ""
    stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    files = [file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))]
    return next((str(file) for file in files if file.is_file()), "")


def _sources(module: str) -> dict[str, bytes]:
    """The module's, and those of the user's own modules that it imports, at any depth."""
    found: dict[str, bytes] = {}
    pending = [module]
    for name in pending:
        file = _file(name)
        if name in found or not file.endswith(".py") or not (name == module or is_own(file)):
            continue
        with suppress(OSError, SyntaxError, ImportError):  # reported when it is imported
            found[name] = Path(file).read_bytes()
            pending += _imports(found[name], name if file.endswith("__init__.py") else name.rpartition(".")[0])
    return found


def _imports(source: bytes, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
