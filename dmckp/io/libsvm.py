"""LIBSVM's `label index:value ...`, made dense."""

import re
from array import array

import numpy as np
import pandas as pd

from dmckp.io import limits
from dmckp.io.cells import Columns, texts
from dmckp.io.columns import spell
from dmckp.io.frames import cell_frame, with_numbers
from dmckp.io.naming import name_columns
from dmckp.io.request import Request, quoted

# Rows to predict may have no label. The qid of ranking tasks is no feature.
_ROW = re.compile(r"^(?:(\d+(?:,\d+)+|[^\s:,;]+)(?:\s+|$))?(?:qid:\d+\s*)?((?:\d{1,18}:[^\s:,;]+(?:\s+|$))*)$")


def looks_like_libsvm(lines: list[str]) -> bool:
    rows = [_ROW.fullmatch(text) for line in lines[:20] if (text := line.partition("#")[0].strip())]
    # A header, or a column of times such as 10:30, is no row of a label and pairs.
    matched = [row for row in rows if row]
    has_pairs = any(row[2] and (row[1] or row[2].count(":") > 1) for row in matched)
    return has_pairs and rows[0] is not None and 2 * len(matched) > len(rows)


def read_libsvm(lines: list[str], request: Request) -> pd.DataFrame:
    numbers, labels, counts, pairs = _parse(lines, request)
    rows, indices, values = np.repeat(np.arange(len(numbers)), counts), pairs[::2].astype(np.int64), pairs[1::2]
    if np.isinf(values).any():
        pair = np.isinf(values).argmax()
        raise request.error(f"Line {numbers[rows[pair]]}, column '{indices[pair]}': the value is infinite. Replace it.")
    row = next((row for row, label in enumerate(labels) if "," in label), None)
    if row is not None and not request.is_to_predict:
        raise request.error(f"Line {numbers[row]} has several labels, {quoted(labels[row])}. Give each row one class.")
    first, last = request.found.indices = _index_range(indices, request)
    width = last - first + 1
    limits.check_shape(request, len(numbers), width)
    cells = np.sort(rows * width + indices - first)
    if len(repeated := cells[1:][np.diff(cells) == 0]):
        row, position = divmod(repeated[0], width)
        raise request.error(f"Line {numbers[row]} gives feature {position + first} twice. Remove one.")
    dense = np.zeros((len(numbers), 1 + width))
    dense[rows, 1 + indices - first] = values
    if first == 0 and not request.like and _is_kernel(dense[:, 1], dense[:, 2:]):
        raise request.error("The file is a precomputed kernel, not features. Save it as .npy for `dmckp cube import`.")
    return _frame(dense, labels, ["label", *map(str, range(first, first + width))], numbers, request)


def _index_range(indices: np.ndarray, request: Request) -> list[int]:
    first, last = int(indices.min(initial=1)), int(indices.max(initial=0))
    # Zeros are not written, so the last features of training may never occur here.
    needed = [int(name) for name in request.like if name.isdecimal()]
    start, end = request.trained.indices or (first, last)
    if needed and (first < start or (first > start and last == end + 1)):
        raise request.error(
            f"The indices run from {first} to {last}, but from {start} to {end} in training. "
            f"Write the file again with indices counted from {start}."
        )
    if needed and last > end:
        request.note(f"Indices above {end} did not occur in training, and are ignored.")
    return [min([first, *needed]), max([last, *needed])]


def _is_kernel(serials: np.ndarray, values: np.ndarray) -> bool:
    """LIBSVM's -t 4: index 0 numbers the rows, and the columns of those numbers make a symmetric matrix."""
    if not 1 < len(np.intersect1d(serials, 1 + np.arange(values.shape[1]))) == len(serials):
        return False
    square = values[:, serials.astype(int) - 1]
    return bool(square.diagonal().all() and np.allclose(square, square.T, rtol=1e-3))


def _parse(lines: list[str], request: Request) -> tuple[np.ndarray, list[str], list[int], np.ndarray]:
    """Each row's line number, label and count of pairs, and then all indices and values in turn."""
    numbers, labels, counts, pairs = [], [], [], array("d")
    for number, line in enumerate(lines, 1):
        if not (text := line.partition("#")[0].strip()):
            continue
        try:
            label, written = _ROW.findall(text)[0]
            pairs.extend(map(float, written.replace(":", " ").split()))
        except (IndexError, ValueError):
            raise request.error(
                f"Line {number} ({quoted(text)}) is not a label followed by index:number pairs. "
                "Correct it or, if the file is not LIBSVM, give its --format."
            ) from None
        numbers.append(number)
        labels.append(label)
        counts.append(written.count(":"))
    if not numbers:
        raise request.error("The file has no rows.")
    return np.array(numbers), labels, counts, np.array(pairs)


def _frame(dense: np.ndarray, labels: list[str], given: list[str], lines: np.ndarray, request: Request) -> pd.DataFrame:
    """The table. Only the label, and features that are wanted as categories, take the slower way through text."""
    names, asked = name_columns(given, request)
    wanted = {request.target, *request.text, *(request.like or names)}
    positions = [0, *(k for k, kind in asked.items() if k and kind != "numeric" and names[k] in wanted)]
    written = labels + ["" if np.isnan(value) else spell(value) for value in dense[:, positions[1:]].T.ravel()]
    columns = Columns([names[position] for position in positions], texts(written), lines)
    kinds = {place: asked.get(position, "target") for place, position in enumerate(positions)}
    return with_numbers(cell_frame(columns, request, kinds), pd.DataFrame(dense, columns=names), names)
