"""Emergence predictions for patents."""
