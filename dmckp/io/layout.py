"""Finding the table among a file's rows: titles, comments, the header, totals and spare columns."""

import re

import numpy as np
import pyarrow.compute as pc

from dmckp.io import limits
from dmckp.io.cells import Columns, Rows, mask
from dmckp.io.header import find_start
from dmckp.io.request import Request, quoted, tidy


def find_table(rows: Rows, request: Request, stored_as_number: np.ndarray | None = None) -> Columns:
    """The table's columns. A workbook says which cells are `stored_as_number`, and its rows may end early."""
    is_sheet = stored_as_number is not None
    used = _without_comments(rows, request)
    if not len(used):
        raise request.error("The file is empty" + (" below --skip-rows." if request.options.skip_rows else "."))
    start, has_header = find_start(rows, used, request)
    if start:
        line = rows.lines[used[start]]
        request.note(f"The rows above line {line} are skipped as titles; --skip-rows sets where the table starts.")
    header = [tidy(name) for name in rows.fields(used[start])] if has_header else None
    request.found.header = has_header
    body = _without_total(rows, used[start + has_header :], request)
    if header:
        body = _without_repeats(header, rows, body, request)
    if request.is_to_predict:
        top = used[start] if has_header or start or is_sheet or request.options.skip_rows else -1
        body = np.union1d(body, _empty_rows(rows, top, 0 if is_sheet else rows.lengths[used[start]], request))
    if not len(body):
        raise request.error("The file has a header but no rows. If that line is data, give --no-header.")

    if not is_sheet:
        header = header and _with_row_names(header, rows, body, request)
        _check_lengths(header, rows, body, request)
    request.settled.header = header
    return _columns(rows, body, request, stored_as_number)


def find_more(rows: Rows, request: Request) -> Columns | None:
    """The same columns in a later batch of lines."""
    header, body = request.settled.header, _without_total(rows, _without_comments(rows, request), request)
    body = _without_repeats(header, rows, body, request) if header else body
    if request.is_to_predict:
        body = np.union1d(body, _empty_rows(rows, -1, max(request.settled.given) + 1, request))
    if not len(body):
        return None
    _check_lengths(header, rows, body, request)
    return _columns(rows, body, request, None)


def _columns(rows: Rows, body: np.ndarray, request: Request, stored_as_number: np.ndarray | None) -> Columns:
    header, names = request.settled.header, request.settled.given
    width = max(rows.lengths[body].max(), len(header or ()))
    limits.check_shape(request, len(body), width)
    index = rows.index(body, np.arange(width))
    has_values = rows.is_filled[index].any(axis=1)
    if not names:
        is_sheet = stored_as_number is not None
        names |= _given_names(header, has_values) if header else _numbered_names(has_values, is_sheet, request)
    elif len(late := np.setdiff1d(np.flatnonzero(has_values), list(names))):
        line = rows.lines[body[rows.is_filled[index[late[0]]].argmax()]]
        raise request.error(
            f"Column {late[0] + 1} has no name, and no value before line {line}. Name it, or remove it."
        )
    index = rows.index(body, np.array(list(names))).ravel() if len(names) != width else index.ravel()
    stored = None if stored_as_number is None else np.append(stored_as_number, False)[index]
    return Columns(list(names.values()), rows.cells.take(index), rows.lines[body], stored_as_number=stored)


def _without_comments(rows: Rows, request: Request) -> np.ndarray:
    """The rows that are neither blank nor comments. A row of the usual length is data, even if it starts with #."""
    used = np.flatnonzero(rows.filled_counts)
    is_comment = mask(pc.match_substring_regex(rows.cells.take(rows.starts[used]), "^(#|```)"))
    if is_comment.all():
        return used
    is_comment &= rows.lengths[used] <= np.median(rows.lengths[used[~is_comment]]) / 2
    if is_comment.any():
        request.note(f"Comment lines are skipped, the first being line {rows.lines[used[is_comment][0]]}.")
    return used[~is_comment]


def _empty_rows(rows: Rows, top: int, width: int, request: Request) -> np.ndarray:
    """Rows to predict whose every value is missing. A blank line is one only in a table of one column."""
    empty = np.flatnonzero((rows.filled_counts == 0) & (rows.lengths >= width))
    # A sheet, which has no width, may be formatted far below its last row.
    empty = empty[(empty > top) & (empty < np.flatnonzero(rows.filled_counts)[-1] if not width else True)]
    if len(empty):
        request.note(f"Rows with no values are predicted too, the first being line {rows.lines[empty[0]]}.")
    return empty


def _without_total(rows: Rows, body: np.ndarray, request: Request) -> np.ndarray:
    if len(body) < 3 or request.continues:
        return body
    position, first = next((position, text) for position, text in enumerate(rows.fields(body[-1])) if text)
    if not re.fullmatch(r"(grand )?totals?:?|sum:?", first, re.IGNORECASE):
        return body
    is_complete = request.follows_training and rows.filled_counts[body[-1]] >= rows.filled_counts[body[:-1]].max()
    if is_complete or mask(pc.equal(rows.take(body[:-1], np.array([position])), first)).any():
        return body
    request.note(f"Line {rows.lines[body[-1]]} is skipped as a row of totals.")
    return body[:-1]


def _without_repeats(header: list[str], rows: Rows, body: np.ndarray, request: Request) -> np.ndarray:
    """Files that were joined end to end repeat their header. Names as short as x or 1 may be values too."""
    longest = max(header, key=len)
    if len(longest) < 3 or len(header) < 2:
        return body
    suspects = body[mask(pc.equal(rows.take(body, np.array([header.index(longest)])), longest))]
    repeats = [row for row in suspects if [tidy(text) for text in rows.fields(row)] == header]
    if repeats:
        request.note(f"Repeats of the header are skipped, the first being line {rows.lines[repeats[0]]}.")
    return body[~np.isin(body, repeats)]


def _with_row_names(header: list[str], rows: Rows, body: np.ndarray, request: Request) -> list[str]:
    """R's write.table puts no name above its row names."""
    if len(body) < 3 or (rows.lengths[body] != len(header) + 1).any():
        return header
    ends_in_values = rows.is_filled[rows.starts[body] + len(header)].any()
    if not ends_in_values or len(rows.take(body, np.array([0])).unique()) < len(body):
        return header
    request.note("The header is one name short, so the first column is taken for row names.")
    return ["", *header]


def _check_lengths(header: list[str] | None, rows: Rows, body: np.ndarray, request: Request) -> None:
    lengths = rows.lengths[body]
    if header:
        expected, source = len(header), "the header has"
        least = max(position + 1 for position, name in enumerate(header) if name or not position)
    else:
        expected, source = int(np.bincount(lengths).argmax()), "most lines have"
        # Some rows may lack a spare separator that most have.
        least = expected - (not rows.is_filled[rows.index(body, np.array([expected - 1]))].any())
    is_ragged = lengths < least
    longer = np.flatnonzero(lengths > expected)
    if len(longer):
        filled_before = np.append(0, np.cumsum(rows.is_filled))
        starts = rows.starts[body[longer]]
        is_ragged[longer] = filled_before[starts + lengths[longer]] > filled_before[starts + expected]
    if is_ragged.any():
        row = body[is_ragged][0]
        count = rows.lengths[row]
        cure = "Quote values that hold the separator" if count > expected else "Complete or remove the line"
        raise request.error(
            f"Line {rows.lines[row]} ({quoted(', '.join(rows.fields(row)))}) has {count} "
            f"field{'s' * int(count > 1)}, but {source} {expected}. {cure}, "
            "or give --separator or --skip-rows if the table was misjudged."
        )


def _given_names(header: list[str], has_values: np.ndarray) -> dict[int, str]:
    """Names by position, without the columns that have neither a name nor a value."""
    padded = header + [""] * (len(has_values) - len(header))
    # A name that is wrapped in its cell is typed with a space.
    return {k: re.sub(r"\s*\n\s*", " ", name) for k, name in enumerate(padded) if name or has_values[k]}


def _numbered_names(has_values: np.ndarray, is_sheet: bool, request: Request) -> dict[int, str]:
    width = int(np.flatnonzero(has_values)[-1]) + 1
    if request.trained_without_header:
        # Empty last columns are missing values here, not spare separators.
        needed = max(map(int, request.like))
        width = max(width, needed if is_sheet else min(needed, len(has_values)))
        if width == len(request.like) < needed and request.target is None and not request.text:
            request.note("There is no header and no target column, so the columns are taken in training order.")
            return dict(enumerate(request.like))
    elif request.options.header is None:
        request.note(f"There is no header, so the columns are named 1 to {width}; give --header if there is one.")
    return {position: str(position + 1) for position in range(width)}
