"""Batch scoring of enterprises and patents, driven from PostgreSQL."""
