"""Finding the code that a name stands for: ours, a module's, or an installed plug-in's."""

import pkgutil
import re
import sys
import traceback
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from dmckp.errors import InputError, unknown
from dmckp.settings import own_code

GROUPS = {"learner": "dmckp.learners", "kernel family": "dmckp.families", "estimator": "dmckp.estimators"}
GROUPS["method"] = " ".join(GROUPS.values())


def resolve(name: Any, noun: str, known: Mapping[str, Any] = {}) -> Any:
    """One of the known things, an entry point, or "module:Class". Whatever is no text is taken as it is."""
    if not isinstance(name, str):
        return name
    if name in known:
        return known[name]
    points = installed(noun)
    if name not in points and not re.fullmatch(r"[\w.]+[:.][\w.]+|.*\.py:\w+", name):
        raise unknown(noun, name, [*known, *points])
    return imported(points.get(name, name), noun)


def installed(noun: str) -> dict[str, str]:
    """The entry points by name, each as "module:Class"."""
    return {point.name: point.value for group in GROUPS.get(noun, "").split() for point in entry_points(group=group)}


def imported(path: str, noun: str) -> Any:
    """A module that lies in the working folder is found too. One that was edited since its import is read again."""
    if ".py:" in path:
        raise InputError(f"Name the {noun} as module:Class, like {Path(path).name.replace('.py:', ':')}, not {path}.")
    module = own_code.module_in(path)
    if str(Path.cwd()) not in sys.path and own_code.lies_in(module, Path.cwd()):
        sys.path.append(str(Path.cwd()))
    own_code.forget_if_edited(module)
    try:
        found = pkgutil.resolve_name(path)
    except InputError:
        raise
    except Exception as error:  # a module may raise anything
        is_absent = isinstance(error, ModuleNotFoundError) and module.startswith(str(error.name))
        cure = "Put the module beside the experiment or in this folder, or install it" if is_absent else "Correct it"
        raise InputError(f"Cannot import the {noun} {path}: {described(error)}. {cure}.") from None
    own_code.note(module)
    return found


def look_in(folder: Path) -> None:
    """Let modules in this folder be imported, ahead of any other experiment's but never of an installed one."""
    own_code.use_folder(folder.resolve())


def described(error: BaseException) -> str:
    """An error in one line, with the place in the user's own code that it came from."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if own_code.is_own(frame.filename)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
