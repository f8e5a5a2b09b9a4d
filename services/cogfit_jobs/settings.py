"""The service's settings, each from an environment variable such as COGFIT_DATABASE_URL."""

from datetime import timedelta

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class DatabaseSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COGFIT_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: str = Field(pattern=r"^postgres(ql)?(\+\w+)?://", repr=False)


class Settings(DatabaseSettings):
    broker_url: str = Field(pattern=r"^redis(s|\+socket)?://", repr=False)
    lease_seconds: float = Field(default=15, ge=1, le=3600)
    max_attempts: PositiveInt = 3
    max_upload_bytes: PositiveInt = 16 << 30

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.lease_seconds)
