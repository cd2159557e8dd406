"""The tables that all subjects share."""

from scoring.db.tables import broker, editions, feed, jobs, lifecycle, models, publications

__all__ = ["broker", "editions", "feed", "jobs", "lifecycle", "models", "publications"]
