"""Signing in, so that a browser need not keep a key and a link need not hold one."""

import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException
from pydantic import BaseModel

from cogfit_api import links
from cogfit_api.context import Context
from cogfit_db.requests import Once

router = APIRouter(prefix="/v1", tags=["sessions"])

_SESSION_SECONDS, _CODE_SECONDS = 14 * 86_400, 3600


class Token(BaseModel, use_attribute_docstrings=True):
    token: str
    """It is sent as a key is, and ends sooner if its key is revoked."""
    expires_at: datetime
    read_only: bool


def _token(context: Context, purpose: str, seconds: int) -> Token:
    caller, expires = context.caller, int(time.time()) + seconds
    token = links.token(caller, caller.key_id, purpose, expires)
    return Token(token=token, expires_at=datetime.fromtimestamp(expires, UTC), read_only=caller.read_only)


@router.post("/sessions")
def start_session(context: Context, authorization: Annotated[str, Header(include_in_schema=False)]) -> Token:
    """Exchange a key, or a sign-in code, for a token that does all that the key can for two weeks."""
    given = authorization.split()[-1]
    if links.signer_of(given) and links.opens(given, context.caller, links.SIGN_IN):
        with context.service.engine.begin() as connection:
            if Once(context.caller, f"sign-in {given}").claim(connection, {}) is not None:
                raise HTTPException(401, "This link has been used. Sign in with your API key.")
    return _token(context, links.SESSION, _SESSION_SECONDS)


@router.post("/sign-in-codes")
def make_sign_in_code(context: Context) -> Token:
    """Make a code that starts one session within an hour. The console takes it as `/#/enter/CODE`."""
    return _token(context, links.SIGN_IN, _CODE_SECONDS)
