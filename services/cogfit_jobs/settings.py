"""The service's settings, each from an environment variable such as COGFIT_DATABASE_URL."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cogfit_jobs import machine


class DatabaseSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COGFIT_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: str = Field(pattern=r"^postgres(ql)?(\+\w+)?://", repr=False)


PATH_PREFIX = r"(/[A-Za-z0-9._~-]+)*/?"

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Origin = Annotated[str, Field(pattern=r"^(\*|https?://[^/\s]+)$")]
_Host = Annotated[str, Field(pattern=r"^[^/\s*@]+$")]


def _most_of_the_memory() -> int:
    return machine.memory() * 3 // 4


class Settings(DatabaseSettings):
    broker_url: str = Field(pattern=r"^redis(s|\+socket)?://", repr=False)
    lease_seconds: float = Field(default=15, ge=1, le=3600)
    max_attempts: PositiveInt = 5
    max_upload_bytes: PositiveInt = 16 << 30
    max_project_bytes: PositiveInt | None = None
    """The quota of each project that has none of its own."""
    max_job_seconds: _Positive = 7 * 86_400
    max_unit_seconds: _Positive = 4 * 3600
    max_unit_bytes: PositiveInt = Field(default_factory=_most_of_the_memory)
    cors_origins: Annotated[list[_Origin], NoDecode] = []
    webhook_hosts: Annotated[list[_Host], NoDecode] = []
    path_prefix: str = Field(default="", pattern=f"^{PATH_PREFIX}$")
    """The path under which a proxy serves the API."""
    log_level: Literal["info", "warning", "error"] = "info"
    start_method: Literal["fork", "spawn"] | None = None
    """This is only checked here. `processes` reads it, and is loaded before there are settings."""
    database_folder: Path | None = None
    """Where Postgres keeps its files, if that is on this machine."""

    @field_validator("cors_origins", "webhook_hosts", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [item.rstrip("/") for item in given.replace(",", " ").split()] if isinstance(given, str) else given

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.lease_seconds)
