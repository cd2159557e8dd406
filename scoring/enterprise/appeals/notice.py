"""One firm's notice: a page that is fit to hand to the firm.

It shows no event's note and no rule's condition, since either may name someone else.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from scoring.enterprise.appeals.levers import MOST_COMMENDATIONS, REPAIRABLE
from scoring.enterprise.tables import FIELDS
from scoring.errors import ScoringError
from scoring.registry import SUBJECTS
from scoring.report import Language
from scoring.report.page import templates
from scoring.report.snapshot import Snapshot, take_snapshot
from scoring.report.wording import Wording, load_terms, percent

# As many as fit on one sheet of A4, whatever the firm.
MOST_FACTS, MOST_KINDS, MOST_CHANGES, MOST_REASONS = 24, 9, 5, 3
# In points: the sheet's height as type sizes times lines, and the smallest and largest type.
_SHEET, _SMALLEST_TYPE, _LARGEST_TYPE = 480, 7.5, 10
_LEAST_EVENTS = 4
# A contribution below this is not worth a line.
_LEAST_REASON = 0.1

_FIRM = "SELECT * FROM scoring.enterprises WHERE enterprise_id = :firm"
_RESULT = """
    SELECT g.*, h.inputs, h.as_of, m.inputs AS model_inputs
    FROM scoring.enterprise_grades g
    JOIN scoring.enterprise_grade_history h USING (enterprise_id, job_id)
    JOIN scoring.models m ON m.model_id = g.model_id
    WHERE enterprise_id = :firm
"""
_REASONS = """
    SELECT * FROM scoring.enterprise_reasons
    WHERE enterprise_id = :firm AND feature NOT IN ('baseline', 'correction')
    ORDER BY abs(contribution) DESC, feature
"""
_EVENTS = """
    SELECT event_id, kind, occurred_on, reference, amount,
        least(ended_on, (occurred_on + counts_for)::date) AS counts_until
    FROM scoring.enterprise_scored_events LEFT JOIN scoring.event_kinds USING (kind)
    WHERE enterprise_id = :firm AND job_id = :job_id
    ORDER BY occurred_on DESC, event_id
"""
_NAMED_EVENTS = """
    SELECT event_id, kind, occurred_on, reference FROM scoring.enterprise_events
    WHERE enterprise_id = :firm
"""
_OVERRIDE = """
    SELECT grade, reason, valid_from, nullif(valid_until, 'infinity') AS valid_until
    FROM scoring.overrides WHERE override_id = :override_id
"""
# An earlier firm may have had the same key, and its history is not this one's.
_HISTORY = """
    WITH first AS (
        SELECT scored_at, grade, score FROM scoring.enterprise_grade_history
        WHERE enterprise_id = :firm AND deleted_at IS NULL ORDER BY scored_at LIMIT 1
    )
    SELECT changed_at AS at, to_grade AS grade, to_score AS score, coalesce(detail, cause) AS cause,
        change_id
    FROM scoring.enterprise_grade_changes
    WHERE enterprise_id = :firm AND changed_at > (SELECT scored_at FROM first)
    UNION ALL
    SELECT scored_at, grade, score, NULL, 0 FROM first
    ORDER BY at DESC, change_id DESC
"""
_QUESTION = "SELECT * FROM scoring.what_if_questions WHERE job_id = :job_id"
_WAYS = "SELECT * FROM scoring.what_ifs WHERE job_id = :job_id ORDER BY position"


@dataclass(frozen=True)
class Fact:
    label: str
    # None if it is not on record.
    value: str | None
    unit: str | None = None


def stored_key(engine: sa.Engine, typed: str) -> str:
    """The key of a firm that has a result."""
    with take_snapshot(engine) as snapshot:
        keys = (typed, typed.strip(), typed.strip().upper())
        key = next((key for key in keys if snapshot.first(_FIRM, firm=key)), None)
        if key is None:
            raise ScoringError(f"There is no firm {typed!r}.")
        _result(snapshot, key)
    return key


def render(engine: sa.Engine, key: str, language: Language, ways_job_id: int | None) -> str:
    """`ways_job_id` is that of a finished `scoring.what_if` for the firm, with no changes."""
    say = Wording(language, load_terms(SUBJECTS["enterprise"]))
    with take_snapshot(engine) as snapshot:
        result = _result(snapshot, key)
        kinds = {row.kind: row for row in snapshot.rows("TABLE scoring.event_kinds")}
        events = snapshot.rows(_EVENTS, firm=key, job_id=result.job_id)
        reasons = snapshot.rows(_REASONS, firm=key)
        page = {
            "today": snapshot.first("SELECT now()")[0],
            "firm": snapshot.first(_FIRM, firm=key),
            "scale": snapshot.first("SELECT * FROM scoring.grade_scales WHERE is_current"),
            "override": snapshot.first(_OVERRIDE, override_id=result.override_id),
            "history": snapshot.rows(_HISTORY, firm=key),
            "question": snapshot.first(_QUESTION, job_id=ways_job_id),
            "ways": snapshot.rows(_WAYS, job_id=ways_job_id),
        }
        named = {row.event_id: row for row in snapshot.rows(_NAMED_EVENTS, firm=key)}

    def repaired_by(way: sa.Row) -> list[sa.Row]:
        return [named[each] for each in way.changes.get("repair", ()) if each in named]

    def kind_name(kind: str) -> str:
        chinese = kinds[kind].label_zh if kind in kinds else None
        return say.pick(kind.replace("_", " ").capitalize(), chinese or kind)

    def by_weight(event: sa.Row) -> tuple[bool, bool]:
        effect = kinds[event.kind].effect if event.kind in kinds else None
        return event.kind not in REPAIRABLE, effect in ("neutral", "favourable")

    facts = _facts(result.inputs, result.model_inputs, reasons, say)
    lines = _lines_besides_events(page, result, facts)
    listed = min(len(events), max(_LEAST_EVENTS, int(_SHEET / _SMALLEST_TYPE - lines)))
    return (
        templates()
        .get_template("enterprise/appeals/notice.html")
        .render(
            page,
            say=say,
            result=result,
            facts=facts,
            type_size=min(_LARGEST_TYPE, _SHEET / (lines + listed)),
            lowering=[row for row in reasons if row.contribution <= -_LEAST_REASON][:MOST_REASONS],
            raising=[row for row in reasons if row.contribution >= _LEAST_REASON][:MOST_REASONS],
            events=sorted(events, key=by_weight),
            counts=Counter(event.kind for event in events).most_common(),
            kind_name=kind_name,
            repaired_by=repaired_by,
            event_labels={f"events.{kind}": kind_name(kind) for kind in kinds},
            as_date=date.fromisoformat,
            most={
                "facts": MOST_FACTS,
                "events": listed,
                "kinds": MOST_KINDS,
                "changes": MOST_CHANGES,
                "commendations": MOST_COMMENDATIONS,
            },
        )
    )


def _result(snapshot: Snapshot, key: str) -> sa.Row:
    if result := snapshot.first(_RESULT, firm=key):
        return result
    raise ScoringError(f"Firm {key!r} has no result yet. Run `scoring score enterprise` first.")


def _lines_besides_events(page: Mapping[str, Any], result: sa.Row, facts: Sequence[Fact]) -> float:
    """An estimate on the high side, by which the events get the rest of the sheet."""

    def paragraph(text: str | None, longest: int) -> float:
        return 2 + min(len(text), longest) / 50 if text else 0

    override, question = page["override"], page["question"]
    return (
        27
        + 0.45 * min(len(facts), MOST_FACTS)
        + min(len(page["history"]), MOST_CHANGES + 1)
        + sum(0.5 + 0.7 * len(way.steps) for way in page["ways"])
        + paragraph(result.rule, 200)
        + paragraph(question and question.blocking_rule, 200)
        + paragraph(override and override.reason, 160)
        + paragraph(result.warnings, 100)
        + 1.5 * (result.is_stale + (result.score is None) + bool(result.kept_grade))
    )


def _facts(
    inputs: Mapping[str, Any], used: Sequence[str], reasons: Sequence[sa.Row], say: Wording
) -> list[Fact]:
    """The record's values that the model read, and then the keys of `extra` that mattered most."""
    facts = []
    for field in FIELDS:
        if field.labels and field.name in used:
            value = _text(inputs.get(field.name))
            if value and field.name == "complaint_reply_rate":
                value = percent(float(value), 1)
            unit = inputs.get(field.unit_column) or "CNY" if field.unit_column else None
            facts.append(Fact(say.pick(*field.labels), value, unit))
    extra = inputs.get("extra") or {}
    for name in dict.fromkeys([*(reason.feature for reason in reasons), *used]):
        if name.startswith("extra."):
            key = name.removeprefix("extra.")
            facts.append(Fact(key, _text(extra.get(key))))
    return facts


def _text(value: Any) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )
