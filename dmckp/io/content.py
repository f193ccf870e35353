"""From a path to bytes, and from bytes to lines of text."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from functools import partial
from typing import Any

import chardet

from dmckp.io import limits
from dmckp.io.request import Request

# By content, since browsers unpack a file and keep its name.
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
# A few accents cannot tell the Latin code pages apart, so only the commonest is a candidate.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_bytes(request: Request) -> bytes:
    try:
        limits.check_bytes(request, request.path.stat().st_size)
        content = request.path.read_bytes()
    except OSError as error:
        raise request.error(f"The file cannot be opened ({error.strerror}). Check the path.") from error
    if unpack := next((unpack for start, unpack in _PACKINGS.items() if re.match(start, content)), None):
        try:
            content = unpack(io.BytesIO(content)).read(limits.MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise request.error(f"The compressed file is damaged ({error}). Copy or download it again.") from error
        limits.check_bytes(request, len(content))
    return content


def text_lines(content: bytes, request: Request) -> list[str]:
    """The lines without their ends. Those that --skip-rows drops are left blank, so numbers stay true."""
    # NULs and Ctrl-Z are the padding of old exporters.
    text = _decode(content, request).replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    if not text or text.isspace():
        raise request.error("The file is empty.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
    if text.count("\n") > 2 * limits.MAX_ROWS + 1000:  # Too many even if every other line is blank.
        limits.check_shape(request, text.count("\n"), 1)
    lines = text.split("\n")
    skipped = min(request.options.skip_rows or 0, len(lines))
    lines[:skipped] = [""] * skipped
    return lines


def _decode(content: bytes, request: Request) -> str:
    detect = partial(chardet.detect, max_bytes=limits.MAX_BYTES, include_encodings=_ENCODINGS)
    encoding = request.options.encoding or detect(content.rstrip(b"\0\x1a"))["encoding"]
    if not encoding:
        raise request.error("The file is not text, xlsx or Parquet. Save it as CSV, or give its --encoding.")
    if encoding == "Windows-1252" and not request.options.encoding:
        encoding = request.trained.encoding or "cp1252"
        request.note(f"Not UTF-8, so read as {encoding}; give --encoding if letters look wrong.")
    request.found.encoding = None if encoding.lower().startswith(("utf", "ascii")) else encoding
    try:
        return content.decode(encoding)
    except LookupError:
        raise request.error(f"There is no encoding {encoding!r}. Give --encoding one such as cp1252.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise request.error(f"Line {line} is not {encoding} text. Give the right --encoding.") from None
