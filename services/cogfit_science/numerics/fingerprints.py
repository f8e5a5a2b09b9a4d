"""Hashes of code: for a result's provenance, and for the key of the compiled kernels' cache."""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def _digest(places: Iterable[Path]) -> str:
    """Hashes every Python file in some folders. A place may also be a single file."""
    files = sorted({file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _home(module: str) -> Path:
    """The folder of an imported module's top-level package, or the module's own file if it is in none."""
    top = sys.modules[module.partition(".")[0]]
    return Path(next(iter(top.__path__)) if hasattr(top, "__path__") else str(top.__file__))


@cache
def source_digest(module: str = PACKAGE.name) -> str:
    """Hashes the whole package that an imported module belongs to."""
    return _digest([_home(module)])


def kernel_folders(module: str) -> frozenset[Path]:
    """The folders from which a module's compiled code may take functions and constants."""
    top, *parts = module.split(".")
    if top != PACKAGE.name:
        return frozenset([_home(module), PACKAGE / "likelihoods", PACKAGE / "numerics"])
    if parts[0] == "models":
        return frozenset([PACKAGE / "models" / parts[1], PACKAGE / "likelihoods", PACKAGE / "numerics"])
    return frozenset([PACKAGE / parts[0], PACKAGE / "numerics"])


kernel_digest = cache(_digest)
"""Hashes a set of `kernel_folders`, once in each process."""
