"""The labels that the live model was given, beside those of today."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray

from scoring.db import inputs
from scoring.db.records import SubjectTables
from scoring.inference.tables.columns import Column, as_numbers


@dataclass(frozen=True)
class LiveLabels:
    # Rows of `model_labels`.
    given: pa.Table
    # Its held-out labels as they were, with their records and the column `weight`.
    held_out_records: pa.Table
    # For each of today's labels: whether the live model did not know it, and whether it is also
    # dated later than any that it knew.
    is_unknown: NDArray[np.bool_]
    is_later: NDArray[np.bool_]

    @classmethod
    def read(
        cls, connection: sa.Connection, tables: SubjectTables, model_id: int, records: pa.Table
    ) -> "LiveLabels":
        given = inputs.labels_of(connection, tables, model_id)
        dates = records["labelled_on"] if "labelled_on" in records.column_names else None
        names = _names(records[tables.key], dates or pa.nulls(len(records)))
        place = pc.index_in(names, _names(given["key"], given["labelled_on"]))
        is_unknown = as_numbers(given["label"].take(place)) != as_numbers(records[tables.label])
        last_known = np.nanmax(as_numbers(given["labelled_on"]), initial=-np.inf)
        is_later = as_numbers(dates) > last_known if dates else np.zeros(len(records), bool)

        # A label that is still there keeps its old value but takes today's facts of its date, which
        # late events and corrections have only made truer.
        held_out = given.filter(pc.field("is_held_out"))
        dated_names = _names(held_out["key"], held_out["labelled_on"])
        same = pc.coalesce(
            pc.index_in(held_out["label_revision"], records["label_revision"]),
            pc.if_else(held_out["labelled_on"].is_valid(), pc.index_in(dated_names, names), None),
        )
        parts = [_relabelled(records, same, held_out, tables.label)]
        if gone := held_out.filter(same.is_null()):
            archived = inputs.held_out_of(connection, tables, model_id)
            found = pc.index_in(gone["label_revision"], archived["label_revision"])
            parts.append(_relabelled(archived, found, gone, tables.label))
        return cls(given, pa.concat_tables(parts, promote_options="default"), is_unknown, is_later)


def _names(keys: Column, dates: Column) -> Column:
    return pc.binary_join_element_wise(dates.cast(pa.string()).fill_null(""), keys, " ")


def _relabelled(records: pa.Table, places: Column, labels: pa.Table, label: str) -> pa.Table:
    """The record at each label's place, where it has one, with that label and its weight."""
    labels, rows = labels.filter(places.is_valid()), records.take(places.drop_null())
    values = labels["label"].cast(rows[label].type)
    return (
        rows.drop_columns(label)
        .append_column(label, values)
        .append_column("weight", labels["weight"])
    )
