"""The embedded service: a private PostgreSQL, with the same workers as in production."""
