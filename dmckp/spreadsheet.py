"""CSV in which users' text stays text."""

import re
from typing import Any

# What a spreadsheet would run as a formula. A plain number, or a lone sign, is harmless.
_FORMULA = re.compile(r"(?![+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z|[+-]+\Z)\s*[=+\-@\t\r]")


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(table: Any) -> str:
    """A DataFrame, without its index, with an apostrophe before anything that looks like a formula."""
    table = table.rename(columns=as_text)
    for name, column in table.items():
        if column.dtype.kind == "O":
            risky = {value: as_text(value) for value in column.unique() if as_text(value) is not value}
            if risky:
                table[name] = column.astype(object).replace(risky)
    return table.to_csv(index=False, lineterminator="\n")
