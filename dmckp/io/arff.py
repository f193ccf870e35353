"""Weka's ARFF, dense and sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmckp.io import limits
from dmckp.io.cells import Columns, Rows
from dmckp.io.request import Request, quoted, tidy

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+).*", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*[\d.eE+-]+\s*\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = dict.fromkeys(["numeric", "real", "integer"], "numeric") | dict.fromkeys(["string", "date"], "categorical")


class _Attribute(NamedTuple):
    name: str
    kind: str
    default: str  # what a sparse row means by leaving it out
    values: frozenset[str] | None = None


def read_arff(lines: list[str], request: Request) -> Columns:
    numbered = _statements(lines)
    attributes = []
    for number, line in numbered:
        if line.lower().startswith("@data"):
            break
        if line.lower().startswith("@attribute"):
            attributes.append(_attribute(number, line, request))
    if not attributes:
        raise request.error("The file has no @attribute lines. If it is not ARFF or KEEL, give its --format.")
    limits.check_shape(request, len(lines) - len(attributes), len(attributes))
    rows = Rows.of(((number, _row(number, line, attributes, request)) for number, line in numbered), request)
    if not len(rows.lines):
        raise request.error("The file has no rows below @data.")
    if weighted := [number for number, line in _statements(lines) if line[0] != "@" and _WEIGHT.search(line)]:
        request.note(f"Rows have weights, the first in line {weighted[0]}. They are not used: every row counts once.")
    cells = rows.take(np.arange(len(rows.lines)), np.arange(len(attributes)))
    names, kinds, _, _ = zip(*attributes, strict=True)
    return Columns(list(names), cells, rows.lines, dict(enumerate(kinds)))


def _statements(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if "%" in line:
            line = re.sub(rf"({_QUOTED})|%.*", lambda match: match[1] or "", line)
        if line.strip():
            yield number, line.strip()


def _attribute(number: int, line: str, request: Request) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(line)
    if not match or not (match[2].startswith("{") or match[2].lower() in _KINDS):
        raise request.error(
            f"Line {number} ({quoted(line)}) does not declare a numeric, nominal, string or date attribute. "
            "Correct it, and quote a name or a value that has spaces or %."
        )
    name = tidy(_unquoted(match[1]))
    if match[2].startswith("{"):
        values = _split(match[2][1:-1], 2)
        return _Attribute(name, "categorical", values[0], frozenset(map(_unquoted, values)))
    return _Attribute(name, _KINDS[match[2].lower()], "0")


def _row(number: int, line: str, attributes: list[_Attribute], request: Request) -> list[str]:
    line = _WEIGHT.sub("", line).rstrip()
    is_sparse = line.startswith("{") and line.endswith("}")
    fields = _sparse_row(number, line, attributes, request) if is_sparse else _split(line, len(attributes))
    if len(fields) == len(attributes) + 1 and not fields[-1]:
        fields.pop()
    if len(fields) != len(attributes):
        raise request.error(
            f"Line {number} has {len(fields)} values, but {len(attributes)} attributes are declared. Correct the line."
        )
    return [_value(number, *pair, request) for pair in zip(fields, attributes, strict=True)]


def _value(number: int, field: str, attribute: _Attribute, request: Request) -> str:
    """A missing value is a space, so that a row of them is not taken for a blank line."""
    text = _unquoted(field)
    is_allowed = attribute.kind != "numeric" if attribute.values is None else text in attribute.values
    if not text or (text in ("?", "<null>") and (text == field.strip() or not is_allowed)):
        return " "
    if not is_allowed and attribute.values:
        raise request.error(f"Line {number}, column {attribute.name!r}: {quoted(text)} is not declared. Declare it.")
    return text


def _sparse_row(number: int, line: str, attributes: list[_Attribute], request: Request) -> list[str]:
    fields = [attribute.default for attribute in attributes]
    for pair in filter(str.strip, _split(line[1:-1], 1)):
        match = re.fullmatch(r"(\d+)\s+(.+)", pair.strip())
        if not match or int(match[1]) >= len(fields):
            raise request.error(
                f"Line {number} has {quoted(pair)}, not an index from 0 to {len(fields) - 1} and a value. Correct it."
            )
        fields[int(match[1])] = match[2]
    return fields


def _split(line: str, expected: int) -> list[str]:
    """The fields, parted at commas or, where there are none, at spaces."""
    fields = _FIELD.findall(line) if "'" in line or '"' in line else line.split(",")
    return (re.findall(rf"{_QUOTED}|\S+", line) or fields) if len(fields) == 1 < expected else fields


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(['\"\\%nrt])", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])
    return text
