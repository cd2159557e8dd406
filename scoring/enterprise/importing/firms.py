"""`scoring import enterprise`: registry exports, with a row for each firm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow.compute as pc
import sqlalchemy as sa

from scoring.enterprise.importing import misplaced
from scoring.enterprise.importing.capital import CAPITAL, CURRENCY, CURRENCY_OF_CAPITAL
from scoring.enterprise.importing.keys import KEY, conform_keys
from scoring.enterprise.importing.options import CORRECTION
from scoring.enterprise.tables import TABLES
from scoring.files import numbers, texts
from scoring.files.cells import BadCell, Cells, Kind, Readings, each
from scoring.files.layouts import Importing, Rule, column_rules
from scoring.files.mapping import Source
from scoring.files.options import ImportOptions
from scoring.files.rows import Rows
from scoring.files.targets import Target

# What a spreadsheet makes of a range such as 1-49 or 10-20.
_DATE_LIKE = (
    r"(?i)\s*(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?: [\d:]+)?|[a-z]{3}-\d\d|\d\d?-[a-z]{3}"
    r"|\d+[年月]\d+[月日](?:\d+日)?)\s*"
)
_MUNICIPALITIES = "(?i)北京|上海|天津|重庆|beijing|shanghai|tianjin|chongqing"
_NOTE_FUTURE_ASSESSMENTS = """
INSERT INTO pg_temp.import_problems (source, row_number, column_name, cell, reason)
SELECT source, row_number, 'assessed_on', assessed_on, 'is in the future. Give the day of the assessment.'
FROM {rows}
WHERE assessed_on > (SELECT timezone(time_zone, now())::date FROM scoring.settings)
    AND assessed_score IS NOT NULL
"""  # noqa: E501
_OLDER_LABELS = """
SELECT count(*) FROM pg_temp.import_rows AS listed JOIN scoring.enterprises AS firm USING (enterprise_id)
WHERE listed.assessed_on < firm.assessed_on AND listed.assessed_score IS NOT NULL
"""  # noqa: E501


def _staff_size(cells: Cells) -> Readings:
    def check(text: str) -> str:
        if re.fullmatch(_DATE_LIKE, text):
            raise BadCell(
                "is a date, which is what a spreadsheet makes of a range such as 1-49. Write the"
                " range again, as in 1-49人."
            )
        return text

    return texts.read_text(cells, cells.matching(_DATE_LIKE), check)


def city_from_province(rows: Rows, options: ImportOptions) -> None:
    """A municipality is its own province, and its "city" is often empty, 市辖区 or a district."""
    if "city" in rows.hints:
        is_a_city = pc.match_substring_regex(rows["city"], _MUNICIPALITIES).fill_null(False)
        rows.put("city", pc.if_else(is_a_city, None, rows.hints["city"]))


def prepare_rows(connection: sa.Connection, rows: str) -> None:
    conform_keys(connection, rows)
    connection.exec_driver_sql(_NOTE_FUTURE_ASSESSMENTS.format(rows=rows))


def _count_older_labels(
    connection: sa.Connection, sources: Mapping[str, list[int]], options: ImportOptions
) -> list[str]:
    count = connection.exec_driver_sql(_OLDER_LABELS).scalar_one()
    line = f"Labels older than the firm's own, which do not replace it: {count:,}."
    return [line] if count else []


def _before_writing(
    connection: sa.Connection, sources: Sequence[Source], options: ImportOptions
) -> None:
    misplaced.refuse_assessments(connection, sources)
    if CORRECTION.value_in(options.own):
        connection.exec_driver_sql("SET LOCAL scoring.correction = on")


FIRMS = Target(
    TABLES.records,
    TABLES.fields,
    key=["enterprise_id"],
    label="assessed_score",
    label_date="assessed_on",
    prepare=prepare_rows,
    null_means={"capital_currency": "CNY"},
)
_PROVINCE = Rule(
    "city",
    ["所属省份", "省份", "所在省份", "所属省", "省", "province"],
    each(lambda text: text if re.match(_MUNICIPALITIES, text) else None),
    remark="only a municipality",
    is_hint=True,
)


def rules(target: Target, **kinds: Kind) -> list[Rule]:
    """For a table that has a firm's columns. `kinds` say how to read any that differ there."""
    kinds = {
        "enterprise_id": KEY,
        "complaint_reply_rate": numbers.RATE,
        "staff_size": Kind(_staff_size, "人"),
        "capital": CAPITAL,
        "capital_currency": CURRENCY,
    } | kinds
    own = column_rules(target, kinds, also={"capital": {"capital_currency": CURRENCY_OF_CAPITAL}})
    # 企业规模 gives the size of a firm whose number of staff is not known.
    return [*(replace(rule, falls_back=rule.column == "staff_size") for rule in own), _PROVINCE]


IMPORTING = Importing(
    FIRMS,
    rules(FIRMS),
    admit=misplaced.refuse_events,
    amend=city_from_province,
    before_writing=_before_writing,
    finish=_count_older_labels,
)
