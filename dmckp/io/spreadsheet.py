"""CSV in which users' text stays text."""

import re
import warnings
from typing import Any

# What a spreadsheet would run: anything after =, and after a sign or @ a call, a link or a sum. -ve is harmless.
_FORMULA = re.compile(r"\s*(=.|[+\-@].*[(|!]|[+-][\d.\s]+[-+*/^&=<>][-+\s]*\w)", re.DOTALL)


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(table: Any, verbatim: bool = False, header: bool = True) -> str:
    """A DataFrame, without its index. Unless `verbatim`, formulas get an apostrophe before them, with a warning."""
    return (table if verbatim else _guarded(table)).to_csv(index=False, header=header, lineterminator="\n")


def _guarded(table: Any) -> Any:
    formulas = [name for name in table.columns if as_text(name) is not name]
    table = table.rename(columns=as_text)
    for name, column in table.items():
        if column.dtype.kind == "O":
            risky = {value: as_text(value) for value in column.unique() if as_text(value) is not value}
            if risky:
                table[name] = column.astype(object).replace(risky)
                formulas += risky
    if formulas:
        warnings.warn(
            f"Text that a spreadsheet would run, such as {formulas[0][:40]!r}, is written with an apostrophe before "
            "it. predict and explain leave it out with --verbatim.",
            stacklevel=3,
        )
    return table
