"""Making inspection draws, and reading whom they picked."""

import json

RATES = {"A": 0, "B": 0.1, "C": 0.25, "D": 1, "E": 1, "unrated": 1}
EVERYONE = dict.fromkeys(RATES, 1)


def draw(service, rates=RATES, **arguments):
    if "scope" in arguments:
        arguments["scope"] = json.dumps(arguments["scope"])
    named = "".join(f", {name} => %({name})s" for name in arguments)
    statement = f"SELECT scoring.draw_inspections(%(rates)s{named})"
    return service.value(statement, rates=json.dumps(rates), **arguments)


def drawn(service, draw_id):
    """Each firm's inspectors."""
    query = "SELECT enterprise_id, inspectors FROM scoring.inspections WHERE draw_id = %s"
    return dict(service(query, draw_id))
