"""Signed tokens, which stand in for a key where a browser cannot send or should not keep one.

Each is for one purpose, which is a path to fetch or one of those named here, and each ends with its key.
"""

import hmac
import re
import time

from cogfit_db.resources import Caller

TOKEN = re.compile(rb"(?:^|&)token=([\w.]*)")
SESSION, SIGN_IN = "session", "sign-in"
"""A session does all that its key can. A sign-in code only starts a session, and only once."""

_PERIOD = 12 * 3600
_FORM = re.compile(r"((?:key|link)_\w{1,40})\.(\d{1,12})\.\w+", re.ASCII)


def signed(caller: Caller, path: str) -> str:
    """Adds a token that lasts one to two periods. It stays the same for one, so a polling page reloads no image."""
    return f"{path}?token={token(caller, caller.key_id, path, (int(time.time()) // _PERIOD + 2) * _PERIOD)}"


def token(caller: Caller, signer: str, purpose: str, expires: int) -> str:
    """The `signer` is the id of the caller's key, or of a link that it has shared."""
    digest = hmac.digest(caller.secret.encode(), f"link {signer} {expires} {purpose!a}".encode(), "sha256")
    return f"{signer}.{expires}.{digest[:16].hex()}"


def signer_of(given: str) -> str | None:
    """Returns the id that a token claims to be from."""
    return match[1] if (match := _FORM.fullmatch(given)) else None


def opens(given: str, caller: Caller, purpose: str) -> bool:
    signer, expires, _ = given.split(".")
    return time.time() < int(expires) and hmac.compare_digest(given, token(caller, signer, purpose, int(expires)))
