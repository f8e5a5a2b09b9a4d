"""The files in a zip or tar archive. Nothing is written to disk."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from cogfit_science.errors import InputError

MOST_MEMBERS = 100_000
MOST_UNPACKED = 4 << 30

_MOST_PADDING = 16 << 20
_AT = ("file",)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSED = (b"\x1f\x8b", b"BZh91AY&SY", b"\xfd7zXZ\0")
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
_UNSUPPORTED = (RuntimeError, NotImplementedError)  # a password, or an unknown compression


class Member(NamedTuple):
    path: PurePosixPath
    size: int
    read: Callable[[], bytes]


def is_archive(content: bytes) -> bool:
    return content.startswith(_ZIP + _COMPRESSED) or content[257:263] in (b"ustar\0", b"ustar ")


def files(
    content: bytes, wanted: Callable[[PurePosixPath], object], largest: int
) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The wanted files, in the archive's order, without the hidden ones that file managers add."""
    unpacked = 0
    try:
        for count, member in enumerate(_members(content), start=1):
            unpacked += member.size
            if count > MOST_MEMBERS or unpacked > MOST_UNPACKED:
                limits = f"{MOST_MEMBERS:,} files and {MOST_UNPACKED >> 30} GiB unpacked"
                raise InputError(f"The archive is past the limits of {limits}.", at=_AT)
            if not member.path.name.startswith(".") and wanted(member.path):
                if member.size > largest:
                    raise InputError(f"It is over the limit of {largest >> 20} MiB.", at=_AT).within(str(member.path))
                yield member.path, member.read()
    except _DAMAGED + _UNSUPPORTED as error:
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else type(error).__name__
        message = f"This is not a table of delimited text, nor a zip or tar archive that can be opened ({cause})."
        raise InputError(message, at=_AT) from None


def _members(content: bytes) -> Iterator[Member]:
    if content.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for info in archive.infolist():
                # No checksum covers a zip's index, where a changed name or length would hide a file.
                archive.open(info).close()
                if b"PK\x01\x02" in info.comment + info.extra:
                    raise zipfile.BadZipFile("its index is damaged")
                yield Member(_path(info.filename), info.file_size, partial(_unzip, archive, info))
    else:
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            for entry in tar:
                yield Member(_path(entry.name if entry.isfile() else "."), entry.size, partial(_untar, tar, entry))
            # tarfile takes a damaged header for the end, and stops short of the compression's checksum.
            assert tar.fileobj
            if tar.fileobj.read(_MOST_PADDING).strip(b"\0"):
                raise tarfile.ReadError("it is damaged")


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as file:
        return file.read(info.file_size + 1)  # no further than it claims, whatever it holds


def _untar(tar: tarfile.TarFile, entry: tarfile.TarInfo) -> bytes:
    file = tar.extractfile(entry)
    return file.read() if file else b""


def _path(name: str) -> PurePosixPath:
    return PurePosixPath("".join(filter(str.isprintable, name)).replace("\\", "/"))
