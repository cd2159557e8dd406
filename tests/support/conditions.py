"""Conditions and standing rules, as tests call them."""

import json


def meeting(sql, condition):
    return set(sql.column("SELECT scoring.firms_meeting(%s)", json.dumps(condition)))


def set_rule(sql, name, condition, at_most):
    statement = "SELECT scoring.set_grade_rule(%s, %s, %s)"
    return sql.value(statement, name, json.dumps(condition), at_most)
