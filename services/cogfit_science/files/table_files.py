"""Reads one file of any format into a table of text. The content decides the format, since names mislead."""

import io
from typing import IO

from cogfit_science.files import compression, eprime, json_text, matlab, r_data, typed, workbook
from cogfit_science.files.delimited import read_blocks
from cogfit_science.files.table import Dataset, Format, ReadOptions
from cogfit_science.files.text import LARGEST_TABLE, check_length, open_text
from cogfit_science.specs.errors import InputError

_MARKS: dict[bytes, Format] = {
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"PAR1\x15": "parquet",
    b"$FL2": "spss",
    b"$FL3": "spss",
    **dict.fromkeys(matlab.MARKS, "matlab"),
    **dict.fromkeys(r_data.MARKS, "r"),
}
_BINARY = {
    "excel": workbook.read_workbook,
    "parquet": typed.read_parquet,
    "spss": typed.read_spss,
    "r": r_data.read_r,
    "matlab": matlab.read_matlab,
}
_TEXT = {"json": json_text.read_json, "eprime": eprime.read_eprime}


def read_table(content: bytes | IO[bytes], options: ReadOptions) -> Dataset:
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    start = compression.unpacked(file, 512)
    format = options.format or next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    if options.sheet is not None and format not in ("excel", "r", "matlab"):
        raise InputError("This file is not a workbook, so it has no sheets.", at=("read", "sheet"))
    if format in _BINARY:
        return _BINARY[format](whole(file), options.model_copy(update={"format": format}))
    text = open_text(file, options.encoding)
    format = format or _text_format(text.start)
    options = options.model_copy(update={"format": format, "encoding": text.encoding})
    return _TEXT[format]("".join(text.blocks), options) if format in _TEXT else read_blocks(text.blocks, options)


def whole(file: IO[bytes]) -> bytes:
    """Return the content of a file that is one table, and may be compressed."""
    check_length(len(content := compression.unpacked(file, LARGEST_TABLE + 1)))
    return content


def _text_format(text: str) -> Format:
    if json_text.is_json(text):
        return "json"
    return "eprime" if eprime.is_eprime(text) else "text"
