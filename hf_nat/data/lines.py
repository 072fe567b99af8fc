"""Bytes to lines, for every file and stream that hf-nat reads."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

from ..errors import InputError

MAX_LINE_BYTES = 2**22
_BLOCK_BYTES = 2**18


def read_lines(path: Path) -> list[str]:
    return list(stream_lines(path))


def stream_lines(path: Path) -> Iterator[str]:
    """The lines of a file, which is gzipped if its name ends in `.gz`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            for block in read_blocks(stream, str(path)):
                yield from block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None


def read_blocks(stream: BufferedIOBase, name: str, exact: bool = False) -> Iterator[list[str]]:
    """Yield the lines of a UTF-8 stream as they arrive, a block at a time, never waiting to fill a block.

    Only LF and CRLF end a line: a lone CR or U+2028 is part of the sentence, so two files cannot drift apart.
    Every line before a bad one is yielded before the error is raised. With `exact`, lines keep their ends and their
    byte-order marks, and joined they are the stream.
    """
    number, rest = 0, b""
    while (data := stream.read1(_BLOCK_BYTES)) or rest:
        if not data and not number and b"\r" in rest.strip():
            raise InputError(f"{name}, line 1: has CRs but no line feed. Save the text with LF or CRLF line endings")
        *raw_lines, rest = (rest + (data or b"\n")).split(b"\n")
        if len(rest) > MAX_LINE_BYTES:  # refuse it now, without reading it to its end
            raw_lines.append(rest)
        block: list[str] = []
        for raw in raw_lines:
            number += 1
            try:
                line = _decode(raw)
                block.append(raw.decode() + "\n" * bool(data) if exact else line)
            except ValueError as error:
                yield block
                raise InputError(f"{name}, line {number}: {error}") from None
        if block:
            yield block


def _decode(raw: bytes) -> str:
    if len(raw) > MAX_LINE_BYTES:
        raise ValueError(f"longer than the limit of {MAX_LINE_BYTES:,} bytes a line")
    if b"\0" in raw:
        raise ValueError("holds a NUL byte, so this is UTF-16 or not text. Save it as UTF-8")
    try:
        # Files joined with `cat` have byte-order marks in the middle too.
        return raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r").decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"byte 0x{error.object[error.start]:02X} is not UTF-8. Save the text as UTF-8") from None
