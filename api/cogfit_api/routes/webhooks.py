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
    """Get the secret for a Standard Webhooks library. It can forge a message, so a read-only key is refused."""
    if context.caller.read_only:
        raise HTTPException(403, "This API key is read-only.")
    return WebhookSecret(secret=webhooks.secret(context.caller.secret))
