"""The random inspection draw."""

import hashlib
import math
import random
from collections import Counter

import psycopg2
import pytest

from tests.support.draws import EVERYONE, RATES, draw, drawn

SHORTFALLS = """SELECT cause, grade, wanted, shortfall FROM scoring.draw_shortfalls
    WHERE draw_id = %s ORDER BY 1, 2"""


def hire(service, inspectors):
    for name, districts in inspectors.items():
        insert = "INSERT INTO scoring.inspectors (inspector_id, districts) VALUES (%s, %s)"
        service(insert, name, districts)


def workloads_of(teams):
    return Counter(inspector for team in teams.values() for inspector in team)


def spread(numbers):
    numbers = list(numbers)
    return max(numbers) - min(numbers)


def replayed(service, draw_id):
    return dict(service("SELECT * FROM scoring.replay_draw(%s)", draw_id))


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
    workloads = workloads_of(picked)
    assert set(workloads) == {"i1", "i2", "i3"}
    assert spread(workloads.values()) <= 1

    firms("DELETE FROM scoring.inspectors; DELETE FROM scoring.enterprises")
    assert replayed(firms, draw_id) == picked


def test_the_yearly_cap_and_redraws(firms):
    first = draw(firms, EVERYONE, yearly_cap=1)
    assert drawn(firms, draw(firms, EVERYONE, yearly_cap=1)) == {}
    inspected = min(drawn(firms, first))
    firms("SELECT scoring.record_inspection(%s, %s, true)", first, inspected)

    firms("BEGIN")
    draw(firms)
    firms("ROLLBACK")
    again = draw(firms, EVERYONE, yearly_cap=1, replaces=first)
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


def test_a_scope_is_a_condition_or_a_list(firms):
    firms("UPDATE scoring.enterprises SET district = '江北区' WHERE enterprise_id LIKE '%7'")
    firms("""INSERT INTO scoring.enterprises (enterprise_id, district, status, penalties)
        VALUES ('closed', '江北区', '注销', 0), ('91350100M000100Y43', NULL, '存续', 0)""")
    firms.run_job("score", "enterprise")
    # A stale firm elsewhere holds up no district.
    firms("INSERT INTO scoring.enterprises (enterprise_id) VALUES ('late')")
    district = {"district": {"in": ["江北区"]}}
    is_open = """SELECT enterprise_id FROM scoring.enterprises
        WHERE district = '江北区' AND status IS DISTINCT FROM '注销' AND status NOT LIKE '%销%'"""
    first = draw(firms, EVERYONE, scope=district)
    assert set(firms.column(is_open)) <= drawn(firms, first).keys()
    assert {key[-1] for key in drawn(firms, first)} == {"7"}
    assert firms(SHORTFALLS, first) == []
    redrawn = draw(firms, EVERYONE, replaces=first)
    assert drawn(firms, redrawn) == drawn(firms, first)
    assert firms.column("SELECT scope FROM scoring.draws") == [district] * 2

    listed = ["91350100m000100y43 ", "91350100M000100Y43", "closed", "late"]
    with pytest.raises(psycopg2.Error, match="1 firms have a stale result or none"):
        draw(firms, EVERYONE, scope=listed)
    draw_id = draw(firms, EVERYONE, scope=listed, allow_stale=True)
    assert list(drawn(firms, draw_id)) == ["91350100M000100Y43"]
    assert firms(SHORTFALLS, draw_id) == [("closed or not scored", None, 3, 2)]
    assert firms(SHORTFALLS, draw(firms, allow_stale=True))[0][::3] == ("not scored", 1)


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({"distrct": {"in": ["江北区"]}}, "distrct"),
        ({"district": {"in": ["无此区"]}}, "The scope holds 0 firms"),
        ([], "The scope holds 0 firms"),
        (["nobody"], "There is no firm 'nobody'"),
        ([1], "A scope is a condition"),
        ("江北区", "A scope is a condition"),
        (None, "A scope is a condition"),
    ],
)
def test_a_bad_scope_is_refused(firms, scope, message):
    with pytest.raises(psycopg2.Error, match=message):
        draw(firms, scope=scope)


def test_the_cap_is_reported_as_a_shortfall(firms):
    only_d = dict.fromkeys(RATES, 0) | {"D": 1}
    first, _, third = (draw(firms, only_d) for _ in range(3))
    size = len(drawn(firms, first))
    assert size > 0 and drawn(firms, third) == {}
    assert firms(SHORTFALLS, first) == []
    assert firms(SHORTFALLS, third) == [("yearly cap", "D", size, size)]
    (notice,) = firms.connection.notices
    assert f"falls short by {size} of {size} firms of grade D: yearly cap" in notice


def test_teams_are_mixed_and_workloads_level(firms):
    hire(firms, {f"i{n}": None for n in range(40)})
    teams = drawn(firms, draw(firms, EVERYONE, seed="mixed"))
    pairs = Counter(frozenset(team) for team in teams.values())
    assert len(pairs) > 0.7 * len(teams) and max(pairs.values()) <= 4
    assert spread(workloads_of(teams).values()) <= 1

    # Small draws, each of which has work for a few only.
    for seed in range(12):
        draw(firms, dict.fromkeys(RATES, 0.01), yearly_cap=99, seed=str(seed))
        assert spread(firms.column("SELECT inspections FROM scoring.inspector_workloads")) <= 1


def test_those_who_go_anywhere_fill_in_where_work_is_heaviest(firms):
    firms("""UPDATE scoring.enterprises
        SET district = CASE WHEN right(enterprise_id, 1) < '7' THEN 'busy' ELSE 'quiet' END""")
    firms.run_job("score", "enterprise")
    hire(firms, {f"{place}{n}": [place] for place in ("busy", "quiet") for n in range(3)})
    hire(firms, {f"anywhere{n}": None for n in range(6)})
    assert spread(workloads_of(drawn(firms, draw(firms, EVERYONE, seed="1"))).values()) <= 2


def test_districts_and_recusals_hold_for_any_roster(firms):
    firms("""UPDATE scoring.enterprises
        SET city = (ARRAY['宁波市', '重庆市'])[1 + (revision % 2)::int],
        district = (ARRAY['江北区', ' 南区 ', '西区', NULL, '江北区'])[1 + (revision % 5)::int]""")
    firms.run_job("score", "enterprise")
    places = {
        key: {city, *([district.strip(), city + district.strip()] if district else [])}
        for key, city, district in firms(
            "SELECT enterprise_id, city, district FROM scoring.enterprises"
        )
    }
    choices = [None, ["宁波市"], ["重庆市江北区"], ["南区 "], ["西区", "江北区"]]
    draws = {}
    for seed in range(12):
        rng = random.Random(seed)
        team_size = rng.randint(1, 3)
        roster = {f"i{n}": rng.choice(choices) for n in range(rng.randint(3, 25))}
        recused = {(rng.choice(list(roster)[:2]), rng.choice(list(places))) for _ in range(100)}
        firms("DELETE FROM scoring.inspectors; DELETE FROM scoring.recusals")
        hire(firms, roster)
        firms(
            "INSERT INTO scoring.recusals SELECT * FROM unnest(%s, %s)",
            *map(list, zip(*recused, strict=True)),
        )
        draw_id = draw(firms, team_size=team_size, yearly_cap=99, seed=str(seed))
        teams = draws[draw_id] = drawn(firms, draw_id)

        for firm, team in teams.items():
            eligible = {
                name
                for name, districts in roster.items()
                if (not districts or places[firm] & {each.strip() for each in districts})
                and (name, firm) not in recused
            }
            assert set(team) <= eligible
            assert len(set(team)) == len(team) == min(team_size, len(eligible))
        short = sum(len(team) < team_size for team in teams.values())
        assert sum(row.shortfall for row in firms(SHORTFALLS, draw_id)) == short
        for districts in choices:
            alike = [name for name in list(roster)[2:] if roster[name] == districts]
            assert not alike or spread(workloads_of(teams)[name] for name in alike) <= 1

    firms("DELETE FROM scoring.inspectors; DELETE FROM scoring.enterprises")
    assert {draw_id: replayed(firms, draw_id) for draw_id in draws} == draws


def test_a_recusal_names_real_people_and_follows_their_keys(firms):
    hire(firms, {"i1": None})
    firm = firms.value("SELECT min(enterprise_id) FROM scoring.enterprises")
    for pair, message in ((("i2", firm), "no inspector 'i2'"), (("i1", "x"), "no firm 'x'")):
        with pytest.raises(psycopg2.Error, match=message):
            firms("INSERT INTO scoring.recusals VALUES %s", pair)
    firms("INSERT INTO scoring.recusals VALUES ('i1', %s)", firm)
    firms("UPDATE scoring.inspectors SET inspector_id = 'renamed'")
    firms("UPDATE scoring.enterprises SET enterprise_id = 'new' WHERE enterprise_id = %s", firm)
    firms("DELETE FROM scoring.inspectors")
    assert firms("TABLE scoring.recusals") == [("renamed", "new", None)]
    assert "insert recusals" in firms.column("SELECT action FROM scoring.audit_log")
