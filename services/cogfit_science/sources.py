"""A fingerprint of this package's code."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest(importing: str = "") -> str:
    """The SHA-256 of the source files, or of those that mention the module `importing`."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if importing.encode() in source)).hexdigest()
