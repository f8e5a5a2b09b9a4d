"""Fingerprints of this package's code."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


@cache
def source_digest() -> str:
    return _digest(_PACKAGE.rglob("*.py"))


def kernel_sources() -> set[Path]:
    """The files that hold compiled code, and those that they import, whose constants are compiled in."""
    found = {_PACKAGE / "numerics/compiled.py"}
    for file in _PACKAGE.rglob("*.py"):
        imports = re.findall(r"^from cogfit_science\.(\S+) import (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
        if any(source == "numerics.compiled" for source, _ in imports):
            modules = {source for source, _ in imports}
            modules |= {f"{source}.{name}" for source, names in imports for name in re.findall(r"\w+", names)}
            found |= {file, *(_PACKAGE / f"{module.replace('.', '/')}.py" for module in modules)}
    return set(filter(Path.exists, found))


def kernel_digest() -> str:
    return _digest(kernel_sources())
