"""The subjects, and what they share.

A subject is a folder `scoring/<name>/` with the modules that `contract` describes. Each is imported
only when it is needed, so that scoring never loads a training library.
"""

from importlib import import_module
from typing import Any

NAMES = ("enterprise", "patent")


def part(subject: str, module: str) -> Any:
    """One module of a subject's folder."""
    return import_module(f"scoring.{subject}.{module}")
