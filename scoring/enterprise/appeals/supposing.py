"""Scoring and grading one firm under changes that are only supposed.

What a change means is in sql/60_what_if.sql. It gives the very inputs that a score job would read.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from psycopg2 import sql

from scoring.db.copy import read_table
from scoring.enterprise.model.fitted import EnterpriseModel
from scoring.inference.tables.columns import as_numbers

# As `scoring.what_if` takes them.
Changes = Mapping[str, Any]

_INPUTS = sql.SQL("""
    SELECT inputs.*, scoring_private.supposed_day(changes) AS day
    FROM jsonb_array_elements(%(all_changes)s::jsonb) WITH ORDINALITY AS given (changes, place),
        scoring_private.supposed_inputs(%(firm)s, changes) AS inputs
    ORDER BY place
""")
_GRADES = sa.text("""
    SELECT graded.*
    FROM unnest(
        CAST(:changes AS jsonb[]), CAST(:scores AS float8[]), CAST(:derived AS jsonb[])
    ) WITH ORDINALITY AS given (changes, score, derived, place),
        scoring_private.supposed_grade(:firm, changes, score, derived) AS graded
    ORDER BY place
""")


@dataclass(frozen=True)
class Supposed:
    """A row for each of some changes: the model's inputs, and the results that it gave."""

    changes: Sequence[Changes]
    inputs: pa.Table
    results: pa.Table

    @property
    def scores(self) -> np.ndarray:
        """NaN where the firm is not rated."""
        return as_numbers(self.results["score"])

    @property
    def derived(self) -> list[str | None]:
        rows = self.results if "derived" in self.results.column_names else self.inputs
        return rows["derived"].to_pylist()


@dataclass(frozen=True)
class Firm:
    connection: sa.Connection
    model: EnterpriseModel
    key: str
    today: date

    def rows(self, query: str) -> Sequence[sa.Row]:
        """`:firm` and `:today` are given."""
        return self.connection.execute(
            sa.text(query), {"firm": self.key, "today": self.today}
        ).all()

    def score(self, changes: Sequence[Changes]) -> Supposed:
        parameters = {"firm": self.key, "all_changes": json.dumps(changes)}
        inputs = read_table(self.connection, _INPUTS, parameters)
        return Supposed(
            changes, inputs, self.model.score_on(inputs, as_numbers(inputs["day"])).rows
        )

    def grade(self, supposed: Supposed, places: Sequence[int]) -> Sequence[sa.Row]:
        """The columns of `scoring_private.grade_if`, for some of the rows."""
        scores, derived = supposed.results["score"].to_pylist(), supposed.derived
        parameters = {
            "firm": self.key,
            "changes": [json.dumps(supposed.changes[place]) for place in places],
            "scores": [scores[place] for place in places],
            "derived": [derived[place] for place in places],
        }
        return self.connection.execute(_GRADES, parameters).all()

    def outcomes(self, changes: Sequence[Changes]) -> list[dict[str, Any]]:
        """For each of the changes, what a score job would publish."""
        supposed = self.score(changes)
        results = supposed.results.select(["score", "score_low", "score_high", "warnings"])
        graded = self.grade(supposed, range(len(changes)))
        days = supposed.inputs["day"].to_pylist()
        return [
            {"changes": change, "as_of": day, **result, **grade._asdict()}
            for change, day, result, grade in zip(
                changes, days, results.to_pylist(), graded, strict=True
            )
        ]
