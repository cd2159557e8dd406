"""Every warning that a model can give has its Chinese."""

import ast
import inspect
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import scoring
from scoring.inference.tables.warnings import Warnings
from scoring.report.warnings import translate_warnings
from tests.enterprise.firms import AS_OF, firms, train, with_values
from tests.stored_models import released
from tests.support.inline import InlineService


def places_that_warn():
    """The file and lines of each call of `Warnings.add`, which some code names `warn`."""
    for path in Path(scoring.__file__).parent.rglob("*.py"):
        if "Warnings" in (source := path.read_text(encoding="utf-8")):
            for node in ast.walk(ast.parse(source)):
                called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
                if called in ("warn", "warnings.add"):
                    yield str(path), range(node.lineno, node.end_lineno + 1)


@pytest.fixture
def offered(monkeypatch):
    """Each sentence that is offered, by file and line, whether or not a record earns it."""
    add, sentences = Warnings.add, []

    def record(self, where, *parts, **options):
        add(self, where, *parts, **options)
        rows, caller = len(where), inspect.currentframe().f_back
        for mask in (where, np.ones(rows, bool)):
            alone = Warnings(rows)
            add(alone, mask, *parts)
            if given := alone.column().drop_null()[:1].to_pylist():
                sentences.append((caller.f_code.co_filename, caller.f_lineno, given[0]))
                break

    monkeypatch.setattr(Warnings, "add", record)
    return sentences


def test_no_model_has_a_warning_without_its_chinese(trained_database, offered):
    def assert_translated(subject):
        for sentence in {sentence for *_, sentence in offered}:
            # Quotations, keys of `extra` and kinds of event are the user's own words.
            keys = re.findall(r"\b(?:extra|events)\.(\w+)", sentence)
            ours = re.sub(
                "|".join(["“.*”", *keys]), "", translate_warnings(sentence, subject, "zh")
            )
            assert not re.search("[a-z]{3}", ours), f"Add to warnings.toml: {sentence}"
        reached.update((path, line) for path, line, _ in offered)
        offered.clear()

    reached = set()
    with InlineService(trained_database, chunk_rows=5000) as service:
        service("""INSERT INTO scoring.enterprise_events (enterprise_id, kind, occurred_on)
            SELECT 'SYNTHETIC-00000001', kind, '2020-01-01' FROM scoring.event_kinds""")
        for subject in ("enterprise", "patent"):
            service.run_job("score", subject)
            assert_translated(subject)
    for name in released.MODELS:
        released.scores(name)
        assert_translated(released.subject_of(name))
    unvaried = with_values(firms(100), sanctions=0, commendations=0)
    train(unvaried, families=["spline_ridge"]).model.score(firms(100), AS_OF)
    assert_translated("enterprise")

    unreached = [
        (path, lines.start)
        for path, lines in places_that_warn()
        if not any((path, line) in reached for line in lines)
    ]
    assert unreached == [], "Give this test a model or a record that leads there."


def test_users_words_stay_as_typed_and_an_unknown_sentence_is_not_lost():
    warnings = Warnings(1)
    typed = pa.array(['a"; {b}\n'])
    warnings.add([True], 'status "', typed, '" is not understood and is treated as missing')
    warnings.add([True], "a sentence of a later version")
    warnings.add([True], "extra.产 量 is too large and is treated as missing")
    (text,) = warnings.column().to_pylist()
    assert translate_warnings(text, "enterprise", "en") == (
        'Operating status "a"; {b}\n" is not understood and is treated as missing;'
        " a sentence of a later version; 产 量 is too large and is treated as missing"
    )
    assert translate_warnings(f"{text}; and 12 more", "enterprise", "zh").split("；") == [
        '经营状态“a"; {b}\n”无法识别，按缺失处理',
        "a sentence of a later version",
        "产 量的数值过大，按缺失处理",
        "另有 12 条警示",
    ]
