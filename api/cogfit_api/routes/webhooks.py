"""The secret that a project's webhooks are signed with."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from cogfit_api.context import Context
from cogfit_jobs import webhooks

router = APIRouter(prefix="/v1", tags=["jobs"])


class WebhookSecret(BaseModel):
    secret: str


@router.get("/webhook-secret")
def get_webhook_secret(context: Context) -> WebhookSecret:
    """For any Standard Webhooks library. A read-only key is refused, since whoever has this can forge a message."""
    if context.caller.read_only:
        raise HTTPException(403, "This API key is read-only.")
    return WebhookSecret(secret=webhooks.secret(context.caller.secret))
