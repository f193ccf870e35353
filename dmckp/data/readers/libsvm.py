"""LIBSVM's `label index:value ...`, made dense."""

import re
from array import array

import numpy as np
import pandas as pd

from dmckp.data.readers import limits
from dmckp.data.readers.cells import Columns, texts
from dmckp.data.readers.kinds import typed_frame
from dmckp.data.readers.naming import name_columns
from dmckp.data.readers.request import Request, quoted

# Rows to predict may have no label. The qid of ranking tasks is no feature.
_ROW = re.compile(r"\s*(?:([^\s:,;]+)(?:\s+|$))?(?:qid:\d+\s*)?((?:\d{1,18}:[^\s:,;]+(?:\s+|$))*)")


def looks_like_libsvm(lines: list[str]) -> bool:
    rows = [_ROW.fullmatch(text) for line in lines[:20] if (text := line.partition("#")[0].strip())]
    # A header, or a column of times such as 10:30, is no row of a label and pairs.
    matched = [row for row in rows if row]
    has_pairs = any(row[2] and (row[1] or row[2].count(":") > 1) for row in matched)
    return has_pairs and rows[0] is not None and 2 * len(matched) > len(rows)


def read_libsvm(lines: list[str], request: Request) -> pd.DataFrame:
    numbers, labels, counts, pairs = _parse(lines, request)
    rows, indices, values = np.repeat(np.arange(len(numbers)), counts), pairs[::2].astype(np.int64), pairs[1::2]
    for pair in np.flatnonzero(np.isinf(values))[:1]:
        raise request.error(f"Line {numbers[rows[pair]]}, column '{indices[pair]}': the value is infinite. Replace it.")
    # Zeros are not written, so the last features of training may never occur here.
    trained = [int(name) for name in request.like if name.isdecimal()]
    first = min([int(indices.min(initial=1)), *trained])
    width = max([int(indices.max(initial=0)), *trained]) - first + 1
    limits.check_shape(request, len(numbers), width)
    cells = np.sort(rows * width + indices - first)
    for row, position in (divmod(cell, width) for cell in cells[1:][np.diff(cells) == 0][:1]):
        raise request.error(f"Line {numbers[row]} gives feature {position + first} twice. Remove one.")
    dense = np.zeros((len(numbers), 1 + width))
    dense[rows, 1 + indices - first] = values
    return _frame(dense, labels, ["label", *map(str, range(first, first + width))], numbers, request)


def _parse(lines: list[str], request: Request) -> tuple[np.ndarray, list[str], list[int], np.ndarray]:
    """Each row's line number, label and count of pairs, and then all indices and values in turn."""
    numbers, labels, counts, pairs = [], [], [], array("d")
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].strip()
        if not text:
            continue
        row = _ROW.fullmatch(text)
        try:
            if not row:
                raise ValueError(text)
            fields = row[2].replace(":", " ").split()
            pairs.extend(map(float, fields))
        except ValueError:
            raise request.error(
                f"Line {number} ({quoted(text)}) is not a label followed by index:number pairs. "
                "Correct it or, if the file is not LIBSVM, give its --format."
            ) from None
        numbers.append(number)
        labels.append(row[1] or "")
        counts.append(len(fields) // 2)
    if not numbers:
        raise request.error("The file has no rows.")
    return np.array(numbers), labels, counts, np.array(pairs)


def _frame(dense: np.ndarray, labels: list[str], given: list[str], lines: np.ndarray, request: Request) -> pd.DataFrame:
    """Only the label, and features that are wanted as categories, take the slower way through text."""
    names, asked = name_columns(given, request)
    positions = [0, *(position for position, kind in asked.items() if position and kind != "numeric")]
    written = labels + ["" if np.isnan(value) else str(value) for value in dense[:, positions[1:]].T.ravel()]
    columns = Columns([names[position] for position in positions], texts(written), lines)
    kinds = {place: asked.get(position, "target") for place, position in enumerate(positions)}
    dense[np.isin(dense, pd.to_numeric(list(request.options.missing), errors="coerce"))] = np.nan
    typed = typed_frame(columns, kinds, request)
    frame = pd.concat([typed, pd.DataFrame(dense, columns=names).drop(columns=typed.columns)], axis=1)[names]
    frame.attrs["lines"] = lines
    return frame
