"""Where a table starts, and whether its first row holds names."""

import numpy as np

from dmckp.io.cells import Rows, is_among, texts
from dmckp.io.numerals import is_missing_word, is_number
from dmckp.io.request import Request, quoted

_TITLE_ROWS = 100
_SAMPLE_CELLS = 100_000


def find_start(rows: Rows, used: np.ndarray, request: Request) -> tuple[int, bool]:
    """The number of titles among the `used` rows, and whether the next one is a header."""
    options = request.options
    # Without a header, a first row to predict that has many gaps is no title.
    is_data = request.trained_without_header and rows.lengths[used[0]] == rows.lengths[used[-1]]
    start = 0 if options.skip_rows is not None or is_data else _count_titles(rows, used)
    if options.header is not False:
        named = _row_with_names(rows, used[: start + (1 if options.skip_rows is not None else 5)], request)
        if named is not None:
            return named, True
    if options.header is not None:
        return start, options.header
    verdict = _is_header(rows, used[start], used[start + 1 :], request)
    if verdict is None and not request.expected_names:
        raise request.error(
            f"Line {rows.lines[used[start]]} ({quoted(', '.join(rows.fields(used[start])))}) may be column names "
            "or data. Give --header or --no-header."
        )
    return start, verdict is not False


def _count_titles(rows: Rows, used: np.ndarray) -> int:
    """Titles start with a word, and are much shorter than the rows below, or shorter and set apart."""
    below = used[min(len(used) // 2, _TITLE_ROWS) :][:1000]
    usual = np.median(rows.filled_counts[below])
    count = 0
    for position, row in enumerate(used[:-1][:_TITLE_ROWS]):
        filled, following = rows.filled_counts[row], used[position + 1]
        first = next(filter(None, rows.fields(row)))
        if filled >= usual or is_number(texts([first]))[0]:
            break
        is_apart = rows.lines[following] > rows.lines[row] + 1
        if filled <= max(usual, rows.filled_counts[following]) / 2 or is_apart:
            count = position + 1
    return count


def _row_with_names(rows: Rows, candidates: np.ndarray, request: Request) -> int | None:
    """The first row with the most expected names. A title may mention one, but it is shorter."""
    if not request.expected_names:
        return None
    usual = np.median(rows.filled_counts[candidates[-4:]])
    scores = [(request.count_names(rows.fields(row)), rows.filled_counts[row] > usual / 2) for row in candidates]
    return scores.index(max(scores)) if max(scores)[0] else None


def _is_header(rows: Rows, top: int, below: np.ndarray, request: Request) -> bool | None:
    """Whether the top row is unlike those below it. None if that cannot be told."""
    width = rows.lengths[top]
    sample = below[:: max(1, len(below) // max(20, _SAMPLE_CELLS // width))]
    cells = rows.take(np.append(top, sample), np.arange(width))
    encoded = cells.dictionary_encode()
    codes = encoded.indices.to_numpy().reshape(width, -1)
    distinct = encoded.dictionary
    blanks = is_among(distinct, ["", *request.found.missing])
    numbers = is_number(distinct)[codes]
    words = ~numbers & ~(blanks | is_missing_word(distinct))[codes]

    numeric = numbers[:, 1:].sum(axis=1) > words[:, 1:].sum(axis=1)
    if request.trained_without_header:
        numeric |= [request.like.get(str(position + 1)) == "numeric" for position in range(width)]
    named, unnamed = (numeric & words[:, 0]).sum(), (numeric & numbers[:, 0]).sum()
    if named and named >= unnamed:
        return True

    recurs = (codes[:, 1:] == codes[:, :1]).any(axis=1)
    names = [name for name in rows.fields(top) if name]
    counts_up = len(names) > 2 and any(names == [str(n) for n in range(s, s + len(names))] for s in (0, 1))
    if counts_up and len(sample) and not recurs.all():
        # As pandas writes the columns of an array. Among small whole numbers, it may be chance.
        return True if len(names) > 4 else None
    if request.trained_without_header:
        return False

    # In a column of few categories, a value recurs and a name does not.
    levels = 1 + (np.diff(np.sort(codes[:, 1:]), axis=1) != 0).sum(axis=1)
    telling = ~numeric & words[:, 0] & (2 * levels <= len(sample))
    novel = (telling & ~recurs).sum()
    if unnamed:
        return None if novel and novel == telling.sum() else False
    if novel == telling.sum():
        return bool(words[:, 0].any() and not (numbers[:, 0].any() and not len(sample)))
    return False if not novel or len(set(names)) < len(names) else None
