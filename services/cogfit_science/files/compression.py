"""Single files that are compressed, as R's are and as large tables often are."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from cogfit_science.specs.errors import InputError

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY&SY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
MARKS = tuple(_OPENERS)


def unpacked(file: IO[bytes], most: int) -> bytes:
    """Return up to `most` bytes of what a file holds, whether or not it is compressed."""
    return next(blocks(file, most), b"")


def blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Yield all that a file holds, so many bytes at a time."""
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    opener = next((opener for mark, opener in _OPENERS.items() if start.startswith(mark)), None)
    try:
        yield from iter(partial((opener(file) if opener else file).read, size), b"")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"This compressed file is damaged ({str(error)[:200]}).", at=("file",)) from None
