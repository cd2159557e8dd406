"""The tables that all subjects share."""

from scoring.db.tables import broker, jobs, lifecycle, models

__all__ = ["broker", "jobs", "lifecycle", "models"]
