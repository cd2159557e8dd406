"""The random inspection draw."""

import hashlib
import json
import math
from collections import Counter

import psycopg2
import pytest

RATES = {"A": 0, "B": 0.1, "C": 0.25, "D": 1, "E": 1, "unrated": 1}


def draw(service, rates=RATES, **arguments):
    named = "".join(f", {name} => %({name})s" for name in arguments)
    statement = f"SELECT scoring.draw_inspections(%(rates)s{named})"
    return service.value(statement, rates=json.dumps(rates), **arguments)


def drawn(service, draw_id):
    query = "SELECT enterprise_id, inspectors FROM scoring.inspections WHERE draw_id = %s"
    return dict(service(query, draw_id))


def test_a_draw_follows_its_rates_and_can_be_reproduced(firms):
    firms("""INSERT INTO scoring.enterprises (enterprise_id, status)
        VALUES ('closed', '吊销，未注销'), ('unrated', '存续');
        INSERT INTO scoring.inspectors (inspector_id, is_available)
        VALUES ('i1', true), ('i2', true), ('i3', true), ('away', false)""")
    with pytest.raises(psycopg2.Error, match="2 firms have a stale result or none"):
        draw(firms)
    firms.run_job("score", "enterprise")
    draw_id = draw(firms, seed="2027")
    picked = drawn(firms, draw_id)
    assert "unrated" in picked

    # As docs/regulation.md describes it, without the product's code.
    population = firms("SELECT * FROM scoring.draw_population")
    assert "closed" not in {firm.enterprise_id for firm in population}
    expected = set()
    for grade, rate in RATES.items():
        peers = [firm for firm in population if firm.grade == grade]
        size = math.ceil(round(rate * len(peers), 9))
        peers.sort(key=lambda f: hashlib.sha256(f"2027/firm/{f.enterprise_id}".encode()).digest())
        expected |= {firm.enterprise_id for firm in peers[:size]}
        assert all(firm.probability == size / len(peers) for firm in peers)
    assert set(picked) == expected

    assert all(len(set(team)) == 2 for team in picked.values())
    workloads = Counter(inspector for team in picked.values() for inspector in team)
    assert set(workloads) == {"i1", "i2", "i3"}
    assert max(workloads.values()) - min(workloads.values()) <= 1

    firms("DELETE FROM scoring.inspectors; DELETE FROM scoring.enterprises")
    assert dict(firms("SELECT * FROM scoring.replay_draw(%s)", draw_id)) == picked


def test_the_yearly_cap_and_redraws(firms):
    everyone = dict.fromkeys(RATES, 1)
    first = draw(firms, everyone, yearly_cap=1)
    assert drawn(firms, draw(firms, everyone, yearly_cap=1)) == {}
    inspected = min(drawn(firms, first))
    firms("SELECT scoring.record_inspection(%s, %s, true)", first, inspected)

    firms("BEGIN")
    draw(firms)
    firms("ROLLBACK")
    again = draw(firms, everyone, yearly_cap=1, replaces=first)
    assert set(drawn(firms, again)) == set(drawn(firms, first)) - {inspected}
    standing = "SELECT enterprise_id FROM scoring.inspections WHERE draw_id = %s AND NOT is_void"
    assert firms.column(standing, first) == [inspected]
    log = firms("SELECT replaced_by, skipped_ids FROM scoring.draws ORDER BY draw_id")
    assert log == [(again, 0), (None, 0), (None, 1)]


def test_hit_rates_and_default_rates(firms):
    draw_id = firms.value("SELECT scoring.draw_inspections()")
    rates = firms.value("SELECT rates FROM scoring.draws")
    assert rates == {"A": 0.02, "B": 0.04, "C": 0.1, "D": 0.22, "E": 0.5, "unrated": 0.2}
    some = firms.column("SELECT enterprise_id FROM scoring.inspections WHERE grade = 'C' LIMIT 4")
    for firm, found in zip(some, (True, False, False, False), strict=True):
        firms("SELECT scoring.record_inspection(%s, %s, %s)", draw_id, firm, found)
    query = "SELECT inspected, hit_rate FROM scoring.inspection_hit_rates WHERE grade = 'C'"
    assert firms(query) == [(4, 0.25)]
    firms("SELECT scoring.record_inspection(%s, %s, false)", draw_id, some[0])
    (mended,) = firms("SELECT * FROM scoring.inspections WHERE corrected IS NOT NULL")
    assert (mended.found_violation, mended.corrected[0]["found_violation"]) == (False, True)
    with pytest.raises(psycopg2.Error, match="did not pick"):
        firms("SELECT scoring.record_inspection(%s, 'other', true)", draw_id)


def test_bad_rates_are_refused(firms):
    for rates in ({"A": 0.1}, RATES | {"F": 0.1}, RATES | {"A": 5}, RATES | {"A": "5%"}, [1], 1):
        with pytest.raises(psycopg2.Error, match="a rate from 0 to 1 for each of E, D, C, B, A"):
            draw(firms, rates)
