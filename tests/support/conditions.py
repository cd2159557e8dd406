"""Conditions and standing rules, as tests call them."""

import json


def meeting(sql, condition):
    return set(sql.column("SELECT scoring.firms_meeting(%s)", json.dumps(condition)))
