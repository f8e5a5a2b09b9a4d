"""Where compiled code is kept between processes.

A cache only saves time, so nothing that is wrong with it may fail a fit. If the user's cache is read-only or full,
code goes to a private folder among the temporary files, and failing that it is compiled again.
"""

import logging
import os
import pickle
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from platformdirs import user_cache_path

from cogfit_science.numerics.fingerprints import kernel_digest, kernel_folders

_DAMAGE = (EOFError, pickle.UnpicklingError)


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba's own would pass over a folder that is read-only, for one whose name has no digest."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        return cls(function, file)


class _Serialiser(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = [_Locator]


class _Folder(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Serialiser


def _usual_root() -> Path:
    return user_cache_path("cogfit")


def _spare_root() -> Path:
    root = Path(tempfile.gettempdir()) / f"cogfit_cache_{os.geteuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    status = root.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise PermissionError(f"{root} is open to others")  # Loading a cache runs the code in it.
    return root


@cache
def _warn(cause: str) -> None:
    advice = "Set XDG_CACHE_HOME to a folder with room, or models may be compiled again."
    logging.getLogger(__name__).warning("Compiled code cannot be kept in %s: %s. %s", _usual_root(), cause, advice)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one function, in the form that Numba's dispatchers use."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Numba notices edits only to a function's own file, so a cached caller would keep a callee's old code.
        self._version = f"{kernel_digest(kernel_folders(function.__module__))[:16]}-{numba.__version__}"

    def _under(self, root: Path) -> _Folder:
        numba.config.CACHE_DIR = str(root / "kernels" / self._version)
        return _Folder(self._function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        for root in (_usual_root, _spare_root):
            with suppress(OSError):
                folder = self._under(root())
                try:
                    if compiled := folder.load_overload(signature, context):
                        return compiled
                except _DAMAGE:
                    folder.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._under(_usual_root()).save_overload(signature, compiled)
        except (OSError, *_DAMAGE) as error:
            _warn(getattr(error, "strerror", None) or "it is damaged")
            with suppress(OSError, *_DAMAGE):
                self._under(_spare_root()).save_overload(signature, compiled)
