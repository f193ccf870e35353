"""The text formats in which the catalogue's datasets are published, read as rows of string fields."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from dmckp.catalogue.unavailable import SourceFailed


def read_delimited(path: Path, width: int, sequence: int, letters: int) -> np.ndarray:
    """Rows of `width` fields, parted by commas or white space. A `sequence` field has `letters` letters."""
    rows = []
    for number, line in _data_lines(path):
        fields = line.replace(",", " ").split()
        if len(fields) != width:
            raise SourceFailed(f"line {number} of {path} has {len(fields)} fields, not {width}")
        if sequence and (found := len(fields[sequence - 1])) != letters:
            raise SourceFailed(f"line {number} of {path} has {found} letters, not {letters}")
        rows.append(fields)
    return np.array(rows, dtype=object).reshape(-1, width)


def read_libsvm(path: Path, width: int) -> np.ndarray:
    """Rows of `label index:value ...`, made dense: the label, then `width - 1` features."""
    positions = {str(index): index for index in range(1, width)}
    rows = []
    for number, line in _data_lines(path):
        label, *pairs = line.split()
        fields = [label] + ["0"] * (width - 1)
        for pair in pairs:
            index, _, value = pair.partition(":")
            if index not in positions:
                raise SourceFailed(f"line {number} of {path} has {pair!r}, not a feature 1 to {width - 1}")
            fields[positions[index]] = value
        rows.append(fields)
    return np.array(rows, dtype=object).reshape(-1, width)


def _data_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered lines, without blank ones and KEEL's header."""
    try:
        content = path.read_bytes()
        # By content, since browsers and servers unpack a file and keep its name.
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        lines = content.decode("utf-8-sig").splitlines()
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise SourceFailed(f"{path} cannot be read as text ({error})") from error
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip() and line[0] != "@"]
