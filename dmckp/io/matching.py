"""Finding the trained category, label or column name that a new one is another spelling of."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from dmckp.io.cells import texts
from dmckp.io.columns import TRUTHS, category_codes
from dmckp.io.dates import Dates
from dmckp.io.request import fold

Category = str | None  # None is the missing value

_ANSWERS = TRUTHS | {"yes": 1, "no": 0}
_GAPS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
# A comma before three digits may mark thousands, so such a number is left alone.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+|\d+,(\d\d?|\d{4,}))(e[+-]?\d{1,3})?")
SMILES = r"(Cl|Br|[BCNOPSFIbcnops]|\[[\w@+\-:*]+\])(Cl|Br|[BCNOPSFIbcnops]|\[[\w@+\-:*]+\]|[\d()=#$%./\\:*-])*"
_MOLECULE = re.compile(rf"(?=.*([\[(=#]|(\d)\D{{2,}}\2)){SMILES}")  # with a bond, a branch or a ring


class UnseenWarning(UserWarning):
    """A table to predict has categories that training never saw."""


def match_names(names: Iterable[str], trained: Iterable[str]) -> dict[str, str]:
    """New column names for the trained ones that are absent, where neither side leaves a choice."""
    given, known = set(names), set(trained)
    spare, absent = _by_key({n: fold(n) for n in given - known}), _by_key({n: fold(n) for n in known - given})
    return {each[0]: absent[key][0] for key, each in spare.items() if len(each) == len(absent[key]) == 1}


def match_values(values: Iterable[Category], trained: Iterable[Category]) -> dict[Category, Category]:
    """For each value that training lacks, the one trained value that means the same, if there is just one."""
    known = set(trained)
    given = [value for value in set(values) if value is not None]
    new, words = [value for value in given if value not in known], [value for value in known if value is not None]
    if not new:
        return {}
    # Among other numbers, 1 is a count and no truth value.
    answers = _ANSWERS if all(_number(word) in (None, 0, 1) for word in words) else {}
    matches: dict[Category, Category] = {value: None for value in new if None in known and fold(value) in _GAPS}
    matches.update(_match_dates(new, words))
    # Case is all that tells Aa from AA, or benzene from cyclohexane.
    is_cased = len({word.casefold() for word in words}) < len(words)

    def likeness(text: str) -> str:
        keeps_case = _MOLECULE.fullmatch(text.strip()) or (is_cased and len(text) < 4)
        return "".join(text.split()) if keeps_case else fold(text)

    for key in (lambda text: answers.get(fold(text), _number(text)), likeness):  # the closest likeness comes last
        matches.update(_unique_matches({value: key(value) for value in new}, {word: key(word) for word in words}))
    return {value: match for value, match in matches.items() if value not in known}


def respell(column: pd.Series, trained: Iterable[Category], missing: Sequence[str] = ()) -> tuple[pd.Series, Counter]:
    """The column in the trained spellings, and how often it has each value that matches none of them."""
    known = set(trained)
    codes, spellings = category_codes(column)
    matches = match_values(spellings, known | set(missing))
    final = [matches.get(spelling, spelling) for spelling in spellings]
    final = [None if spelling in missing and spelling not in known else spelling for spelling in final]
    unseen: Counter = Counter()
    for spelling, count in zip(final, np.bincount(codes, minlength=len(final)).tolist(), strict=True):
        if count and spelling not in known:
            unseen[spelling] += count
    if final != spellings:
        column = pd.Series(np.array(final, object)[codes], column.index, "category", column.name)
    return column, unseen


def warn_unseen(unseen: Mapping[Any, Counter], where: str) -> None:
    """Warn of the values that training never saw, once for all columns."""
    parts = []
    for name, counts in unseen.items():
        if counts:
            examples = ["an empty cell" if value is None else repr(value[:40]) for value, _ in counts.most_common(3)]
            parts.append(f"{counts.total():,} in column {name!r} ({', '.join(examples)}{', ...' * (len(counts) > 3)})")
    if parts:
        more = f"; and others in {len(parts) - 20:,} more columns" if len(parts) > 20 else ""
        warnings.warn(
            f"{where} has values that training never saw, which match no category: {'; '.join(parts[:20])}{more}. "
            "If they are trained values, spell them as in training.",
            UnseenWarning,
            stacklevel=3,
        )


def _by_key(keys: Mapping[str, Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for text, key in keys.items():
        groups[key].append(text)
    return groups


def _unique_matches(new: Mapping[str, Hashable], trained: Mapping[str, Hashable]) -> dict[str, str]:
    groups = _by_key(trained)
    return {text: groups[key][0] for text, key in new.items() if key is not None and len(groups[key]) == 1}


def _number(text: str) -> Decimal | None:
    """Exact, so that long codes keep their last digits."""
    text = fold(text).replace("−", "-")
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _match_dates(values: list[str], trained: list[str]) -> dict[str, str]:
    """01/02/2024 matches a date if no other one does with day and month the other way round."""
    if not any(re.search(r"\d\D+\d", value) for value in values):
        return {}
    found = defaultdict(set)
    for order in ("dmy", "mdy"):
        new, old = (dict(zip(own, Dates(texts(own)).read(order).tolist(), strict=True)) for own in (values, trained))
        for value, match in _unique_matches(new, old).items():
            found[value].add(match)
    return {value: each.pop() for value, each in found.items() if len(each) == 1}
