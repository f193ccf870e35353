"""A cluster profile: reading it, its defaults, and the checks that keep its text harmless in a script."""

import dataclasses
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import StrictBool

from dmckp.errors import InputError
from dmckp.runtime.options import RuntimeOptions
from dmckp.settings.base import check_choice
from dmckp.settings.validation import matching, must_be, number, validate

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

Name = Annotated[str, matching(PLAIN), must_be("a name without spaces or shell metacharacters")]
OneLine = Annotated[str, matching(r"[^\x00-\x1f]+"), must_be("a path on one line")]
Size = Annotated[str, matching(r"[\d.]+ ?[A-Za-z]+"), must_be('a size like "4GiB"')]
Time = Annotated[str, matching(r"[1-9]\d*[smh]"), must_be('a time like "90s", "30m" or "12h"')]
Walltime = Annotated[str, matching(r"(?!0+:00:00)\d+:[0-5]\d:[0-5]\d")]
Host = Annotated[str, matching(PLAIN)]
Option = Annotated[str, matching(r"-[\w@+=:,./ -]+")]
Options = Annotated[tuple[Option, ...], must_be('a list of options like ["--qos=long"], without shell metacharacters')]


@dataclass(frozen=True)
class Profile:
    """cluster/README.md describes the keys."""

    kind: str
    workers: int
    memory: int  # bytes
    patience: float | None = None  # seconds
    listen: Name | None = None
    tls: Annotated[StrictBool, must_be("true or false")] = True
    python: OneLine = sys.executable
    setup: OneLine | None = None
    hosts: Annotated[tuple[Host, ...], must_be('a list like ["node1", "me@node2"]')] = ()
    ssh_config: OneLine | None = None
    walltime: Annotated[Walltime, must_be('hours, minutes and seconds in quotes, like "01:00:00"')] = "01:00:00"
    queue: Name | None = None
    account: Name | None = None
    directives: Options = ()
    folder: OneLine = "dmckp-jobs"


def read_profile(options: RuntimeOptions) -> Profile:
    """The profile that the options name, with their own workers and memory laid over it."""
    source = options.cluster or "local"
    written = {"kind": source} if source in _KEYS else _read_file(source)
    kind = written.get("kind")
    if not isinstance(kind, str) or kind not in _KEYS:
        raise InputError(f'{source} must name its kind, like kind = "slurm". Choose from: {", ".join(_KEYS)}.')
    values = _DEFAULTS[kind] | written
    try:
        for key in written:
            check_choice(f"{kind} key", key, _KEYS[kind])
        workers = validate(Annotated[int, number(1, whole=True)] | None, values.get("workers"), "workers")
        memory = validate(Size | None, values.get("memory"), "memory")
        if patience := validate(Time | None, values.get("patience"), "patience"):
            values["patience"] = float(patience[:-1]) * {"s": 1, "m": 60, "h": 3600}[patience[-1]]
        profile = validate(Profile, values | {"workers": 0, "memory": 0})  # these two depend on the options
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    workers = workers if options.workers is None else options.workers
    sizes = dataclasses.replace(options, workers=workers, memory_limit=options.memory_limit or memory)
    if sizes.worker_count < 1:
        raise InputError("A cluster needs at least one worker. Raise --workers, or leave out --cluster.")
    return dataclasses.replace(profile, workers=sizes.worker_count, memory=sizes.limit)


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
