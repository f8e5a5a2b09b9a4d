"""Bytes as text, a block of lines at a time, so that a large file is never held whole."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

import chardet

from cogfit_science.files import compression
from cogfit_science.files.tidy import NoRowsError
from cogfit_science.specs.errors import InputError

LARGEST_TABLE = 1 << 30
BLOCK = 16 << 20
"""The first block must hold all the rows that show a table's dialect."""

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_FILE = ("file",)
_NOT_A_TABLE = "This is not a table in a format that cogfit reads. Save it as CSV or xlsx, and upload that."


class Text(NamedTuple):
    encoding: str
    start: str
    """This is the first block."""
    blocks: Iterator[str]
    """Each but the last ends a line, and every line break is a line feed."""


def check_length(size: int) -> None:
    if size > LARGEST_TABLE:
        raise InputError(f"A table may have {LARGEST_TABLE >> 30} GiB at most.", at=_FILE)


def decode(content: bytes, given: str | None) -> tuple[str, str]:
    """Return the encoding and the text."""
    text = open_text(io.BytesIO(content), given)
    return text.encoding, "".join(text.blocks)


def open_text(file: IO[bytes], given: str | None) -> Text:
    """The file may be compressed."""
    encoding = given or _detect(file)
    blocks = _decoded(file, encoding)
    start = next(blocks).removeprefix("\ufeff")
    if not start or start.isspace():
        raise NoRowsError("The file is empty.")
    return Text(encoding, start, chain([start], blocks))


def _raw_blocks(file: IO[bytes]) -> Iterator[bytes]:
    size = 0
    for block in compression.blocks(file, BLOCK):
        check_length(size := size + len(block))
        yield block


def _detect(file: IO[bytes]) -> str:
    """In a long file, a single letter near the end may be all that shows the encoding."""
    blocks, utf8 = _raw_blocks(file), codecs.getincrementaldecoder("utf-8")()
    block = sample = next(blocks, b"")
    if len(sample) == BLOCK and b"\0" not in sample:
        try:
            for block in chain([sample], blocks):
                utf8.decode(block)
            utf8.decode(b"", final=True)
            return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
        except UnicodeError:
            sample = block
    if encoding := chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) or 1)["encoding"]:
        return encoding
    raise InputError(_NOT_A_TABLE, at=_FILE)


def _decoded(file: IO[bytes], encoding: str) -> Iterator[str]:
    decoder, rest = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True), ""
    blocks = _raw_blocks(file)
    block = next(blocks, b"")
    for following in chain(blocks, [b""]):
        try:
            text = rest + decoder.decode(block, final=not following)
        except UnicodeError as error:
            message = f"The file is not {encoding} text ({error}). Give its encoding in the read options."
            raise InputError(message, at=("read", "encoding")) from None
        if "\0" in text:
            raise InputError(_NOT_A_TABLE, at=_FILE)
        end = text.rfind("\n") + 1 if following else len(text)
        if end or not following:
            yield text[:end]
        block, rest = following, text[end:]
