"""From a path to blocks of bytes, and from those to batches of lines."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import chardet

from dmckp.io import limits
from dmckp.io.request import Request

BLOCK_BYTES = 16 << 20
FEWEST_LINES = 100  # in a batch, so that the first shows the table's layout however wide it is
# By content, since browsers unpack a file and keep its name.
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read_blocks(request: Request) -> Iterator[bytes]:
    """The unpacked content. A block ends with a line, unless that is very long."""
    try:
        limits.check_bytes(request, request.path.stat().st_size, is_streamed=True)
        file = request.path.open("rb")
    except OSError as error:
        raise request.error(f"The file cannot be opened ({error.strerror}). Check the path.") from error
    with file:
        stream = next((unpack(file) for start, unpack in _PACKINGS.items() if re.match(start, file.peek(8))), file)
        size = 0
        try:
            while block := stream.read(BLOCK_BYTES) + stream.readline(1 << 24):
                limits.check_bytes(request, size := size + len(block), is_streamed=True)
                yield block
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise request.error(f"The compressed file is damaged ({error}). Copy or download it again.") from error


def whole(blocks: Iterable[bytes], request: Request) -> bytes:
    content = bytearray()
    for block in blocks:
        content += block
        limits.check_bytes(request, len(content))
    return bytes(content)


def count_lines(request: Request) -> int:
    """Without parsing, so that a table past the limit is refused quickly. Blank lines hardly count."""
    return sum(block.count(b"\n") - block.count(b"\n\n") - block.count(b"\n\r\n") for block in read_blocks(request))


def line_batches(blocks: Iterable[bytes], request: Request) -> Iterator[tuple[list[str], Request]]:
    """Lines without their ends, each batch with a request that says where it lies in the file.

    Those that --skip-rows drops are left blank, so that numbers stay true.
    """
    text, done = "", 0
    for piece in _decoded(iter(blocks), request):
        # NULs and Ctrl-Z are the padding of old exporters.
        piece = piece.replace("\0", "").lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
        if piece.strip() and (end := _end_of_batch(text)):
            lines, text = _lines(text[:end], done, request), text[end + 1 :]
            yield lines, replace(request, lines_before=done, continues=True)
            done += len(lines)
        text += piece
    if not done and (not text or text.isspace()):
        raise request.error("The file is empty.")
    yield _lines(text.rstrip("\n"), done, request), replace(request, lines_before=done)


def text_lines(blocks: Iterable[bytes], request: Request) -> list[str]:
    return [line for lines, _ in line_batches([whole(blocks, request)], request) for line in lines]


def _end_of_batch(text: str) -> int:
    """The last line end that follows some text and is outside quotes; or 0 if the text is too short."""
    if text.count("\n") < FEWEST_LINES:
        return 0
    last = end = len(text[: text.rindex("\n")].rstrip("\n"))
    quotes = text.count('"', 0, end)
    while quotes % 2 and last - end < 1 << 17 and (earlier := text.rfind("\n", 0, end)) > 0:
        quotes, end = quotes - text.count('"', earlier, end), earlier
    return last if quotes % 2 else end  # an odd one that far back is an inch mark


def _lines(text: str, done: int, request: Request) -> list[str]:
    if text.count("\n") > 2 * limits.MAX_ROWS + 1000:  # Too many even if every other line is blank.
        limits.check_shape(request, text.count("\n"), 1)
    lines = text.split("\n")
    skipped = min(max((request.options.skip_rows or 0) - done, 0), len(lines))
    lines[:skipped] = [""] * skipped
    return lines


def _decoded(blocks: Iterator[bytes], request: Request) -> Iterator[str]:
    line = 1
    for block in blocks:
        encoding = request.options.encoding or _encoding_of(block, request)
        request.found.encoding = None if encoding.lower().startswith(("utf", "ascii")) else encoding
        try:
            "".encode(encoding)  # refuses codecs that are not for text, such as hex
            # ASCII says nothing about the blocks that follow it.
            for text in codecs.iterdecode(chain([block], () if encoding == "ascii" else blocks), encoding):
                line += text.count("\n")
                yield text
        except LookupError:
            raise request.error(f"There is no encoding {encoding!r}. Give --encoding one such as cp1252.") from None
        except UnicodeError as error:
            line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            raise request.error(f"Line {line} is not {encoding} text. Give the right --encoding.") from None


def _encoding_of(block: bytes, request: Request) -> str:
    """A few accents cannot tell code pages apart, so the only candidate is that of training, or the commonest."""
    page = request.trained.encoding or "cp1252"
    encoding = chardet.detect(
        block.rstrip(b"\0\x1a"), max_bytes=len(block) + 1, include_encodings=[*_UNICODE, page], no_match_encoding=page
    )["encoding"]
    if not encoding:
        raise request.error("The file is not text, xlsx or Parquet. Save it as CSV, or give its --encoding.")
    if encoding.lower() not in _UNICODE:
        request.note(f"Not UTF-8, so read as {page}; give --encoding if letters look wrong.")
    return encoding
