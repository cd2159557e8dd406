"""Pairing each assessment with the facts of its own date.

A value comes from the assessment itself, else from the events in force then, else from the firm's
record as it stood then. Where the record is younger, its first revision has to serve.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from scoring.db.inputs import earliest_extras, read_pages
from scoring.enterprise.model.events import COLUMNS, Events
from scoring.enterprise.model.kinds import with_effects
from scoring.enterprise.model.revisions import Places, Revisions, next_where
from scoring.enterprise.registers import KINDS
from scoring.enterprise.tables import TABLES
from scoring.inference.arrays import Mask
from scoring.inference.tables.columns import as_array, as_numbers

_PAGE = "SELECT * FROM scoring_private.%s WHERE {key} > %%(after)s AND {key} <= %%(last)s"
# An amount makes sense only with its own currency and rate.
_CAPITAL = ("capital", "capital_currency", "capital_rate")
_GROUPS = [_CAPITAL, *((name,) for name in TABLES.features if name not in (*_CAPITAL, "extra"))]
# What a firm does changes from one assessment to the next. A blank in any other column is filled
# with its first known value, however late that came.
_CONDUCT = {*COLUMNS.values(), "complaint_reply_rate"}


def read_assessments(connection: sa.Connection, *, current_values: bool) -> pa.Table:
    assessments = read_pages(connection, TABLES, _PAGE % "assessments_to_pair")
    revisions = read_pages(connection, TABLES, _PAGE % "revisions_to_pair")
    effects = connection.execute(sa.select(KINDS.c.kind, KINDS.c.effect))
    return with_effects(
        pair(assessments, revisions, current_values), {row.kind: row.effect for row in effects}
    )


def pair(assessments: pa.Table, revisions: pa.Table, current_values: bool) -> pa.Table:
    """A row for each assessment, by firm and date, with the columns of `enterprise_inputs`."""
    key = TABLES.key
    order = [(name, "ascending") for name in (key, "day", "label_revision")]
    assessments = assessments.sort_by(order).combine_chunks()
    keys = as_array(assessments[key]).dictionary_encode()
    firms = pc.index_in(revisions[key], keys.dictionary).cast(pa.int64())
    revisions = revisions.append_column("firm", firms).filter(firms.is_valid())
    revisions = revisions.sort_by([("firm", "ascending"), ("revision", "ascending")])
    return _Pairing(
        assessments,
        keys.indices.to_numpy().astype(np.intp),
        Revisions(revisions.combine_chunks(), revisions["firm"].to_numpy()),
        current_values,
    ).rows()


@dataclass(frozen=True)
class _Pairing:
    assessments: pa.Table
    firms: Places
    revisions: Revisions
    # Each firm's latest assessment takes the record as it is now.
    current_values: bool

    def rows(self) -> pa.Table:
        own, events = self.assessments, Events.of(self.assessments)
        columns = {"extra": self._extras()}
        for group in _GROUPS:
            found = self.revisions.rows.select(group).take(self._sources(group, events))
            is_stated = own[group[0]].is_valid()
            columns |= {name: pc.if_else(is_stated, own[name], found[name]) for name in group}
        has_undated_counts = self._date_counts(columns, events)
        is_any_stated = np.logical_or.reduce([own[name].is_valid() for name in columns])
        has_dated_facts = (
            self._is_timely | is_any_stated | ((events.registers > 0) & ~has_undated_counts)
        )
        revision = self.revisions.rows["revision"].take(self._as_indices(self._stood))
        return pa.table(
            {
                **{name: own[name] for name in (TABLES.key, TABLES.label, "label_revision")},
                **columns,
                "revision": pc.coalesce(revision, own["label_revision"]),
                # The events of an undated label are those of the day on which it was written.
                "assessed_on": pc.if_else(own["events"].is_valid(), own["day"], own["assessed_on"]),
                "labelled_on": own["assessed_on"],
                "facts": own["facts"],
                "events": own["events"],
                "has_dated_facts": has_dated_facts,
            }
        ).combine_chunks()

    @cached_property
    def _stood(self) -> Places:
        """Each assessment's revision of the record, or -1 if its firm has no record."""
        revisions, firms = self.revisions, self.firms
        start, stop = revisions.bounds(firms)
        written = self.assessments["label_revision"].to_numpy()
        with_label = revisions.first_reaching("revision", firms, written)

        # A day can have several revisions: then the last counts that came before the assessment.
        first = np.minimum(revisions.first_reaching("replaced_on", firms, self._days), stop - 1)
        day = np.maximum(self._days, self._written_on(first)).astype(np.int64)
        next_day = revisions.first_reaching("written_on", firms, day + 1)
        on_day = np.maximum(first, np.minimum(next_day, with_label) - 1)

        stood = np.where(self._is_from_record, np.minimum(with_label, stop - 1), on_day)
        return np.where(start == stop, -1, np.where(self._takes_current, stop - 1, stood))

    @cached_property
    def _is_timely(self) -> Mask:
        """Whether that revision tells of the assessment's day."""
        is_old_enough = self._written_on(self._stood) <= self._days
        return (self._stood >= 0) & (self._is_from_record | self._takes_current | is_old_enough)

    def _sources(self, group: tuple[str, ...], events: Events) -> pa.Array:
        """For each assessment, the revision from which it takes some columns."""
        revisions, stood, name = self.revisions, self._stood, group[0]
        if not len(revisions.firms):
            return self._as_indices(stood)
        _, stop = revisions.bounds(self.firms)
        if name in _CONDUCT:
            stop = np.where(self._is_latest, stop, np.maximum(np.roll(stood, -1), stood + 1))
        for kind in (kind for kind, column in COLUMNS.items() if column == name):
            stop = np.where(events.is_kept(kind), stood + 1, stop)
        true = revisions.true_places(*group)
        known = next_where(revisions.rows[name].is_valid().to_numpy()[true])[stood]
        return self._as_indices(
            np.where((stood >= 0) & (known < stop), np.append(true, 0)[known], -1)
        )

    def _date_counts(self, columns: dict[str, pa.Array], events: Events) -> Mask:
        """Take a later record's counts back to the assessment's day, where a register tells how.

        What the register does not explain of a count has no date, and stays. Returns where it does.
        """
        has_undated = np.zeros(len(self.firms), bool)
        if self._is_timely.all() or not events.registers.any():
            return has_undated
        later = self.revisions.rows.select(["events"]).take(self._as_indices(self._stood))
        counted_later = Events.of(later).counts
        for kind, name in COLUMNS.items():
            is_dated = events.is_kept(kind) & ~self._is_timely
            counts = as_numbers(columns[name])
            undated = np.fmax(counts - counted_later.get(kind, 0), 0)
            then = np.where(is_dated, undated + events.counts.get(kind, 0), counts)
            columns[name] = pa.array(then, from_pandas=True)
            has_undated |= is_dated & (undated > 0)
        return has_undated

    def _extras(self) -> pa.Array:
        own = as_array(self.assessments["extra"])
        if not pc.count(self.revisions.rows["extra"]).as_py():
            return own
        extras, (_, stops) = self.revisions.true_extras(), self.revisions.bounds(self.firms)
        return earliest_extras(
            [
                [stated, *(extras[stood:stop] if stood >= 0 else ())]
                for stated, stood, stop in zip(own.to_pylist(), self._stood, stops, strict=True)
            ]
        )

    @cached_property
    def _days(self) -> Places:
        return as_numbers(self.assessments["day"]).astype(np.int64)

    @cached_property
    def _is_from_record(self) -> Mask:
        return self.assessments["is_from_record"].to_numpy()

    @cached_property
    def _is_latest(self) -> Mask:
        return np.diff(self.firms, append=-1) != 0

    @property
    def _takes_current(self) -> Mask:
        return self._is_latest & self.current_values

    def _written_on(self, places: Places) -> Places:
        # The place -1, of no revision, gets the day that is added here.
        return np.append(as_numbers(self.revisions.rows["written_on"]), 0).astype(np.int64)[places]

    @staticmethod
    def _as_indices(places: Places) -> pa.Array:
        return pa.array(places, mask=places < 0)
