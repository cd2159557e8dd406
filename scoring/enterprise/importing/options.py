"""The options that only the imports of firms and their events have."""

from scoring.subjects.imports import ImportOption

CORRECTION = ImportOption(
    "correction", bool, "The stored values were wrong and never true, so training takes these."
)
KIND = ImportOption(
    "kind", str, "The kind of the events, where no column gives it: see event_kinds.", "KIND"
)
