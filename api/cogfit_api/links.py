"""Signed links, for what a browser fetches without headers. Each opens one path, and ends with its key."""

import hmac
import re
import time

from cogfit_db.resources import Caller

TOKEN = re.compile(rb"(?:^|&)token=([\w.]*)")

_PERIOD = 12 * 3600
_FORM = re.compile(r"(key_\w{1,40})\.(\d{1,12})\.\w+", re.ASCII)


def signed(caller: Caller, path: str) -> str:
    """Adds a token that lasts one to two periods. It stays the same for one, so a polling page reloads no image."""
    return f"{path}?token={_token(caller, path, (int(time.time()) // _PERIOD + 2) * _PERIOD)}"


def _token(caller: Caller, path: str, expires: int) -> str:
    digest = hmac.digest(caller.secret.encode(), f"link {caller.key_id} {expires} {path!a}".encode(), "sha256")
    return f"{caller.key_id}.{expires}.{digest[:16].hex()}"


def signer(token: str) -> str | None:
    """Returns the id of the key that a token claims to be from."""
    return match[1] if (match := _FORM.fullmatch(token)) else None


def opens(token: str, caller: Caller, path: str) -> bool:
    expires = int(token.split(".")[1])
    return time.time() < expires and hmac.compare_digest(token, _token(caller, path, expires))
