"""Conditions pick the firms that they describe, and refuse what they cannot mean."""

import json

import psycopg2
import pytest

from tests.support.conditions import meeting

FIRMS = """
INSERT INTO scoring.enterprises (enterprise_id, district, penalties, capital, founded_on, extra)
VALUES ('a', '江北区', 3, 5e6, current_date - 10, '{"stars": 4, "it''s": "x"}'),
    ('b', '渝中区', 1, 100, current_date - 400, '{"stars": "4", "is_big": true}'),
    ('c', NULL, NULL, NULL, NULL, '{"stars": true}'),
    ('d', $$'); DROP TABLE scoring.enterprises; --%s$$, 0, NULL, '2001-02-03', NULL);
INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on, ended_on)
VALUES ('b', 'penalty', current_date - 9, NULL), ('b', 'penalty', current_date - 8, NULL),
    ('a', 'penalty', current_date - 8, NULL), ('d', 'penalty', current_date - 8, current_date),
    ('c', 'abnormal_listing', current_date, NULL), ('nobody', 'abnormal_listing', '2020-1-1', NULL)
"""
CASES = [
    ({}, "abcd"),
    ({"district": {"in": ["江北区", "渝北区"]}}, "a"),
    ({"district": {"in": [*"0123456789", "渝中区"]}}, "b"),
    ({"district": {"in": ["'); DROP TABLE scoring.enterprises; --%s"]}}, "d"),
    ({"enterprise_id": {"in": ["a", "c", "z"]}}, "ac"),
    ({"penalties": {"min": 2}}, "ab"),
    ({"penalties": {"min": 2, "max": 2.5}}, "b"),
    ({"penalties": {"in": [0]}}, "cd"),
    ({"lawsuits": {"max": 0}}, ""),
    ({"events.penalty": {"min": 1}, "capital": {"min": 1000}}, "a"),
    ({"events.penalty": {"max": 0}, "events.abnormal_listing": {"min": 1}}, "c"),
    ({"events.sanction": {"in": [0]}}, "abcd"),
    ({"age_days": {"max": 10}}, "a"),
    ({"age_days": {"min": 11}}, "bd"),
    ({"founded_on": {"max": "2001-02-03"}}, "d"),
    ({"extra.stars": {"min": 3.5}}, "a"),
    ({"extra.stars": {"in": ["4", True]}}, "bc"),
    ({"extra.it's": {"in": ["x"]}}, "a"),
]


def test_the_firms_that_meet_a_condition(sql):
    sql("SET timezone = 'UTC'")
    sql(FIRMS)
    for condition, firms in CASES:
        assert meeting(sql, condition) == set(firms), condition


def test_a_status_stands_for_all_of_its_spellings(sql):
    revoked = {"吊销", "吊销企业", "吊销，未注销", "已吊销", "吊销(未注销)", "吊銷", " Revoked"}
    both = {"吊销，已注销", "吊销后注销", "吊销并注销"}
    gone = {
        "注销",
        "注销企业",
        "已注销",
        "注 销",
        "註銷",
        "注销（简易）",
        "Deregistered",
        "cancelled",
    }
    neither = {
        "存续",
        "在营（开业）企业",
        "迁出",
        "停业",
        "拟吊销",
        "注销中",
        "简易注销公告",
        "active",
    }
    sql(
        "INSERT INTO scoring.enterprises (enterprise_id, status) SELECT s, s FROM unnest(%s) s",
        [*revoked, *both, *gone, *neither],
    )
    assert meeting(sql, {"status": {"in": ["吊销"]}}) == revoked | both
    assert meeting(sql, {"status": {"in": ["注销", "迁出"]}}) == gone | both | {"迁出"}
    assert meeting(sql, {"status": {"in": ["吊销企业"]}}) == {"吊销企业"}


def test_a_wrong_condition_is_refused_by_name(sql):
    for condition, complaint in [
        (None, "a JSON object"),
        ([], "a JSON object"),
        ({"penalty": {"min": 1}}, 'no key "penalty"'),
        ({"revision": {"min": 1}}, 'no key "revision"'),
        ({"extra": {"in": [1]}}, 'no key "extra"'),
        ({"1 = 1 OR city": {"in": ["x"]}}, 'no key "1 = 1 OR city"'),
        ({"events.fine": {"min": 1}}, '"events.fine", and there is no such kind'),
        ({"penalties": 3}, '"penalties" takes an object'),
        ({"penalties": {}}, '"penalties" takes an object'),
        ({"penalties": {"over": 1}}, 'no operator "over"'),
        ({"city": {"min": "a"}}, '"city" has no operator "min"'),
        ({"penalties": {"min": "1"}}, '"min" of "penalties" takes a number'),
        ({"penalties": {"min": 10**400}}, "takes a number"),
        ({"penalties": {"min": 2, "max": 1}}, "above its max"),
        ({"city": {"in": "重庆"}}, '"in" of "city" takes a list'),
        ({"city": {"in": []}}, "takes a list"),
        ({"city": {"in": [None]}}, "takes text, not null"),
        ({"founded_on": {"min": "2024-02-30"}}, "takes a date"),
        ({"founded_on": {"min": "today"}}, "takes a date"),
        ({"extra.stars": {"max": "3"}}, '"extra.stars" takes a number'),
    ]:
        with pytest.raises(psycopg2.errors.InvalidParameterValue, match=complaint):
            sql("SELECT scoring.firms_meeting(%s)", json.dumps(condition))
