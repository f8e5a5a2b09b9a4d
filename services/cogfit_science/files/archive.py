"""The files in an archive. A zip is read in place; a tar, which can only be read in order, is first made into one."""

import copy
import hashlib
import io
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, cast

from cogfit_science.files import compression, names
from cogfit_science.specs.errors import InputError

MOST_MEMBERS = 100_000
MOST_UNPACKED = 64 << 30
MOST_GROWTH = 200
"""An archive may unpack to this many times its size, or to `_SMALL` bytes if that is more."""

_SMALL = 256 << 20
_MOST_PADDING = 16 << 20
_UNOPENABLE = "This is not a table, nor a zip or tar archive that can be opened"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
_UNSUPPORTED = (RuntimeError, NotImplementedError)  # These mean a password, or an unknown compression.


def is_archive(start: bytes) -> bool:
    return start.startswith(_ZIP + compression.MARKS) or start[257:263] in (b"ustar\0", b"ustar ")


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self.file, self._zip = file, zipfile.ZipFile(file)
        self._members: dict[str, zipfile.ZipInfo] = {}
        for info in self._zip.infolist():
            parts = "".join(filter(str.isprintable, info.filename)).replace("\\", "/").split("/")
            parts = [part for part in parts[:-1] if part not in ("", ".")] + parts[-1:]
            # File managers add hidden files of their own.
            if parts[-1] and not any(part.startswith((".", "__MACOSX")) for part in parts if part != ".."):
                other = self._members.setdefault(path := "/".join(parts), info)
                if other.CRC != info.CRC:
                    raise InputError("The archive has two different files of this name.", at=("file",)).within(path)

    @classmethod
    def of_one(cls, name: str, content: bytes) -> Archive:
        with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
            archive.writestr(name.lstrip("./\\") or "upload", content)
        return cls(sink)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {path: self._members[path].file_size for path in sorted(self._members)}

    def beside(self, path: str) -> list[str]:
        """List the files in this one's folder."""
        return self._by_folder[path.rpartition("/")[0]]

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        by_folder = defaultdict[str, list[str]](list)
        for path in self.sizes:
            by_folder[path.rpartition("/")[0]].append(path)
        return by_folder

    def copies(self, paths: Iterable[str]) -> dict[str, str]:
        """Map each of these files that has another's very bytes to that other, which has the plainer name."""
        firsts, copies = dict[tuple[int, int], str](), {}
        for path in sorted(
            paths, key=lambda path: (not names.stem(path).endswith(names.original_name(path)), len(path))
        ):
            info = self._members[path]
            first = firsts.setdefault((info.file_size, info.CRC), path)
            if first != path and self._digest(first) == self._digest(path):
                copies[path] = first
        return copies

    def _digest(self, path: str) -> bytes:
        with self.open(path) as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").digest()

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """A fault that is found meanwhile, in the file or in what it holds, is placed in that file."""
        try:
            with self._zip.open(self._members[path]) as file:
                yield file
        except InputError as error:
            raise error.within(path) from None
        except _DAMAGED as error:
            raise InputError(f"It cannot be read ({_cause(error)}).").within(path) from None

    def read(self, path: str, largest: int) -> bytes:
        """A file is read no further than it claims, whatever it holds."""
        info = self._members[path]
        with self.open(path) as file:
            if info.file_size > largest:
                raise InputError(f"It is over the limit of {largest >> 20} MiB.")
            if info.compress_type == zipfile.ZIP_DEFLATED and info.file_size and info.compress_size <= largest:
                return self._inflated(info)
            return file.read(info.file_size + 1)

    def _inflated(self, info: zipfile.ZipInfo) -> bytes:
        """libdeflate takes a whole file at once, in a third of zlib's time."""
        import deflate

        packed = copy.copy(info)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
        del packed.CRC  # It is that of the unpacked bytes.
        try:
            content = deflate.deflate_decompress(self._zip.read(packed), info.file_size)
        except deflate.DeflateError:
            raise zipfile.BadZipFile("it is damaged") from None
        if deflate.crc32(content) != info.CRC:
            raise zipfile.BadZipFile("its checksum is wrong")
        return bytes(content)


def open_upload(file: IO[bytes], refusal: str = _UNOPENABLE) -> Archive:
    """Open an archive, having checked it against the limits and for damage to its index."""
    allowance = min(max(MOST_GROWTH * file.seek(0, io.SEEK_END), _SMALL), MOST_UNPACKED)
    file.seek(0)
    try:
        if file.read(4) not in _ZIP:
            return Archive(_repacked(file, allowance))
        with zipfile.ZipFile(file) as archive:
            _check_limits(len(archive.infolist()), sum(info.file_size for info in archive.infolist()), allowance)
            for info in archive.infolist():
                # No checksum covers a zip's index, where a changed name or length would hide a file.
                archive.open(info).close()
                if b"PK\x01\x02" in info.comment + info.extra:
                    raise zipfile.BadZipFile("its index is damaged")
        return Archive(file)
    except _DAMAGED + _UNSUPPORTED as error:
        raise InputError(f"{refusal} ({_cause(error)}).", at=("file",)) from None


def _repacked(file: IO[bytes], allowance: int) -> IO[bytes]:
    file.seek(0)
    sink, unpacked = tempfile.TemporaryFile(), 0  # noqa: SIM115  # It lives as long as the archive.
    with tarfile.open(fileobj=file) as tar, zipfile.ZipFile(sink, "w") as archive:
        for count, entry in enumerate(tar, start=1):
            _check_limits(count, unpacked := unpacked + entry.size, allowance)
            if entry.isfile() and (source := tar.extractfile(entry)):
                name = "".join(filter(str.isprintable, entry.name))
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    shutil.copyfileobj(source, member)
        # tarfile takes a damaged header for the end, and stops short of the compression's checksum.
        assert tar.fileobj
        if tar.fileobj.read(_MOST_PADDING).strip(b"\0"):
            raise tarfile.ReadError("it is damaged")
    return sink


def _check_limits(members: int, unpacked: int, allowance: int) -> None:
    if members > MOST_MEMBERS or unpacked > allowance:
        limits = f"{MOST_MEMBERS:,} files, and {MOST_UNPACKED >> 30} GiB or {MOST_GROWTH} times its own size unpacked"
        raise InputError(f"The archive is past the limits of {limits}.", at=("file",))


def _cause(error: Exception) -> str:
    return str(error).splitlines()[0].rstrip(":")[:200] if str(error) else type(error).__name__
