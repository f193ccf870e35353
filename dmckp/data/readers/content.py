"""From a path to bytes, and from bytes to lines of text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import Any

import charset_normalizer

from dmckp.data.readers import limits
from dmckp.data.readers.request import Request

# By content, since browsers unpack a file and keep its name.
_PACKINGS: dict[bytes, Callable[..., Any]] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
# UTF-32 first: its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_WINDOWS_ENCODINGS = ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "cp950"]


def read_bytes(request: Request) -> bytes:
    try:
        limits.check_bytes(request, request.path.stat().st_size)
        content = request.path.read_bytes()
    except OSError as error:
        raise request.error(f"The file cannot be opened ({error.strerror}). Check the path.") from error
    for signature, unpack in _PACKINGS.items():
        if re.match(signature, content):
            return _unpacked(unpack(io.BytesIO(content)), request)
    return content


def text_lines(content: bytes, request: Request) -> list[str]:
    """The lines without their ends. Those that --skip-rows drops are left blank, so numbers stay true."""
    text = _decode(content, request)
    if len(re.findall("[\x01-\x08\x0e-\x19]", text[:2000])) > 10:
        raise request.error("The file is not text, xlsx or Parquet. Save it as CSV, or give its --encoding.")
    # NULs and Ctrl-Z are the padding of old exporters.
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    if not text or text.isspace():
        raise request.error("The file is empty.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > 2 * limits.MAX_ROWS + 1000:  # Too many even if every other line is blank.
        limits.check_shape(request, text.count("\n"), 1)
    lines = text.split("\n")
    skipped = min(request.options.skip_rows or 0, len(lines))
    lines[:skipped] = [""] * skipped
    return lines


def _unpacked(packed: Any, request: Request) -> bytes:
    content = io.BytesIO()
    try:
        while block := packed.read(2**24):
            content.write(block)
            limits.check_bytes(request, content.tell())
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise request.error(f"The compressed file is damaged ({error}). Copy or download it again.") from error
    return content.getvalue()


def _decode(content: bytes, request: Request) -> str:
    encoding = request.options.encoding or _evident_encoding(content)
    try:
        return content.decode(encoding or "utf-8")
    except LookupError:
        raise request.error(f"There is no encoding {encoding!r}. Give --encoding one such as cp1252.") from None
    except UnicodeDecodeError as error:
        if encoding:
            line = content.count(b"\n", 0, error.start) + 1
            raise request.error(f"Line {line} is not {encoding} text. Give the right --encoding.") from None
    encoding = _guess_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise request.error("The file is not text in a known encoding. Save it as CSV, or give --encoding.") from None
    request.note(f"Not UTF-8, so read as {encoding}; give --encoding if letters look wrong.")
    return text


def _evident_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    start = content[:2000]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _guess_encoding(content: bytes) -> str:
    words = re.findall(rb"[\x80-\xff][\x40-\xff]*", content[: 2**22])[:5000]
    sample = b" ".join(words)
    # Statistics cannot tell the Latin code pages apart from a few accents, so the commonest is taken.
    if len(re.findall(rb"[\x80-\xff]{3}", sample)) <= len(words) / 10:
        return "cp1252"
    best = charset_normalizer.from_bytes(sample, cp_isolation=_WINDOWS_ENCODINGS).best()
    return best.encoding if best else "cp1252"
