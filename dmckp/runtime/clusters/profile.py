"""A cluster profile: reading it, its defaults, and the checks that keep its text harmless in a script."""

import dataclasses
import re
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dmckp.errors import InputError, unknown
from dmckp.runtime.options import RuntimeOptions

_LOCAL_KEYS = ("kind", "workers", "memory", "patience")
_REMOTE_KEYS = (*_LOCAL_KEYS, "listen", "tls", "python", "setup")
_QUEUE_KEYS = (*_REMOTE_KEYS, "walltime", "queue", "account", "directives", "folder")
_KEYS = {"local": _LOCAL_KEYS, "ssh": (*_REMOTE_KEYS, "hosts", "ssh_config"), "slurm": _QUEUE_KEYS, "pbs": _QUEUE_KEYS}

_QUEUE_DEFAULTS = {"workers": 4, "memory": "4GiB", "patience": "12h"}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "local": {},
    "ssh": {"workers": 1, "memory": "4GiB"},
    "slurm": _QUEUE_DEFAULTS,
    "pbs": _QUEUE_DEFAULTS,
}

# What means the same to a shell, to ssh and in a job's header, where no quoting is portable.
PLAIN = r"[\w@+=:,./][\w@+=:,./-]*"


@dataclass(frozen=True)
class Profile:
    """cluster/README.md describes the keys."""

    kind: str
    workers: int
    memory: int  # bytes
    patience: float | None = None  # seconds
    listen: str | None = None
    tls: bool = True
    python: str = sys.executable
    setup: str | None = None
    hosts: tuple[str, ...] = ()
    ssh_config: str | None = None
    walltime: str = "01:00:00"
    queue: str | None = None
    account: str | None = None
    directives: tuple[str, ...] = ()
    folder: str = "dmckp-jobs"


def read_profile(options: RuntimeOptions) -> Profile:
    """The profile that the options name, with their own workers and memory laid over it."""
    source = options.cluster or "local"
    written = {"kind": source} if source in _KEYS else _read_file(source)
    kind = written.pop("kind", None)
    if not isinstance(kind, str) or kind not in _KEYS:
        raise InputError(f'{source} must name its kind, like kind = "slurm". Choose from: {", ".join(_KEYS)}.')
    for key, value in written.items():
        if key not in _KEYS[kind]:
            raise InputError(f"{source}: {unknown(f'{kind} key', key, _KEYS[kind])}")
        accepts, wanted = _RULES[key]
        if not accepts(value):
            raise InputError(f"{source}: {key} must be {wanted}, not {value!r}.")

    values: dict[str, Any] = _DEFAULTS[kind] | written
    values |= {key: tuple(each) for key, each in values.items() if isinstance(each, list)}
    sizes = dataclasses.replace(
        options,
        workers=values.get("workers") if options.workers is None else options.workers,
        memory_limit=options.memory_limit or values.get("memory"),
    )
    if sizes.worker_count < 1:
        raise InputError("A cluster needs at least one worker. Raise --workers, or leave out --cluster.")
    values |= {"workers": sizes.worker_count, "memory": sizes.limit}
    if "patience" in values:
        values["patience"] = float(values["patience"][:-1]) * {"s": 1, "m": 60, "h": 3600}[values["patience"][-1]]
    return Profile(kind, **values)


def _read_file(source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(source).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the cluster profile {source}: {error.strerror}. "
            f"Give a TOML file, or one of: {', '.join(_KEYS)}."
        ) from None
    except ValueError as error:
        raise InputError(f"The cluster profile {source} is not valid TOML: {error}. Correct it.") from None


def _text(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _texts(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(_text(pattern), value))


_NAME = _text(PLAIN), "a name without spaces or shell metacharacters"
_PATH = _text(r"[^\x00-\x1f]+"), "a path on one line"
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "workers": (lambda value: type(value) is int and value > 0, "a whole number above 0"),
    "memory": (_text(r"[\d.]+ ?[A-Za-z]+"), 'a size like "4GiB"'),
    "patience": (_text(r"[1-9]\d*[smh]"), 'a time like "90s", "30m" or "12h"'),
    "listen": _NAME,
    "tls": (lambda value: isinstance(value, bool), "true or false"),
    "python": _PATH,
    "setup": _PATH,
    "hosts": (_texts(PLAIN), 'a list like ["node1", "me@node2"]'),
    "ssh_config": _PATH,
    "walltime": (_text(r"(?!0+:00:00)\d+:[0-5]\d:[0-5]\d"), 'hours, minutes and seconds in quotes, like "01:00:00"'),
    "queue": _NAME,
    "account": _NAME,
    "directives": (_texts(r"-[\w@+=:,./ -]+"), 'a list of options like ["--qos=long"], without shell metacharacters'),
    "folder": _PATH,
}
