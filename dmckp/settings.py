"""Settings objects: kernel families and learners are dataclasses that can be tuned and stored."""

import dataclasses
import hashlib
import importlib.util
import json
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from dmckp.errors import InputError, unknown


@dataclasses.dataclass
class Settings:
    """A dataclass that speaks scikit-learn's parameter protocol without paying for its import."""

    kind: ClassVar[str]  # the name in experiments and stored files
    kinds: ClassVar[dict[str, Any]]  # each hierarchy's own register of its classes
    noun: ClassVar[str]

    def __init_subclass__(cls) -> None:
        """A user's class with no kind of its own is named after itself, lest it be stored as its parent."""
        inherited = [vars(base).get("kind") for base in cls.__mro__[1:]]
        if vars(cls).get("kind") in inherited and not cls.__module__.startswith("dmckp."):
            cls.kind = f"{cls.__module__}:{cls.__qualname__}"
        if "kind" in vars(cls):
            cls.kinds[cls.kind] = cls

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **values: Any) -> Self:
        for name, value in values.items():
            if name not in self.get_params():
                raise unknown(f"{type(self).__name__} setting", name, self.get_params())
            setattr(self, name, value)
        return self

    def replace(self, **values: Any) -> Self:
        """A checked copy with some settings changed."""
        copy = dataclasses.replace(self).set_params(**values)
        vars(copy).update({name: as_python(value) for name, value in copy.get_params().items()})
        copy.check()
        return copy

    def check(self) -> None:
        """Raise InputError if a setting is out of range."""

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.get_params()}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        values = dict(description)
        kind = values.pop("kind")
        check_choice(cls.noun, kind, cls.kinds)
        return cls.kinds[kind]().replace(**values)


def as_python(value: Any) -> Any:
    """One of NumPy's scalars as Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def check_number(name: str, value: Any, low: float, high: float = math.inf, whole: bool = False) -> None:
    kind, value = numbers.Integral if whole else numbers.Real, as_python(value)
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        raise InputError(f"{name} must be {number_within(low, high, whole)}, not {value!r}.")


def number_within(low: float, high: float, whole: bool) -> str:
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    return f"a {'whole ' if whole else ''}number {span}"


def check_choice(name: str, value: Any, choices: Any) -> None:
    if value not in list(choices):
        raise unknown(name, value, choices)


def to_json(value: Any, **options: Any) -> str:
    """JSON that also takes settings objects and numpy's numbers and arrays."""

    def simplify(item: Any) -> Any:
        return item.describe() if isinstance(item, Settings) else item.tolist()

    return json.dumps(value, default=simplify, **options)


def code_behind(names: Iterable[Any]) -> list[str]:
    """A hash of the module of each "module:function" or "module.Class", so that editing it makes results stale."""
    hashes = []
    for name in [name for name in names if isinstance(name, str) and re.search("[:.]", name)]:
        module = re.split(r":|\.(?=\w+$)", name)[0]
        with suppress(ImportError, AttributeError, OSError, TypeError, ValueError):  # reported when it is used
            hashes.append(hashlib.sha256(Path(importlib.util.find_spec(module).origin).read_bytes()).hexdigest())  # type: ignore[union-attr, arg-type]
    return hashes


def fingerprint(*parts: Any) -> str:
    """A hash of content: arrays by their bytes, everything else by its JSON."""
    digest = hashlib.sha256()
    for part in parts:
        if hasattr(part, "tobytes"):
            digest.update(f"{part.dtype.str}{part.shape}".encode() + part.tobytes())
        else:
            digest.update(to_json(part, sort_keys=True).encode() + b"\0")
    return digest.hexdigest()[:20]
