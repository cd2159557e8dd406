"""Settings, read from SCORING_* environment variables."""

import os
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SCORING_", env_ignore_empty=True, hide_input_in_errors=True
    )

    # URLs may hold passwords, so they stay out of repr().
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    home: Path = Field(default_factory=lambda: user_data_path("scoring", appauthor=False))

    lease_seconds: float = Field(default=15, ge=1)
    chunk_rows: int = Field(default=25_000, ge=1)
    training_threads: int = Field(default=min(os.cpu_count() or 1, 8), ge=1)
    # A process that a training left larger than this is replaced.
    worker_memory_mb: int = Field(default=500, ge=1)
