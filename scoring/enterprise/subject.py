"""Firms as a subject: where each part of the contract is."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from scoring.enterprise.demo import DEMO, demo_data
from scoring.subjects.contract import Answer, Question, Subject
from scoring.subjects.demo import DemoData
from scoring.subjects.imports import ImportCommand
from scoring.subjects.options import Option

if TYPE_CHECKING:
    import pyarrow as pa
    import sqlalchemy as sa

    from scoring.db.records import SubjectTables
    from scoring.db.tasks import Task
    from scoring.files.layouts import Importing
    from scoring.report.section import Section
    from scoring.subjects.modelling import Model, Recipe, Request, Study


class Enterprise(Subject):
    name = "enterprise"
    demo = DEMO
    meeting = "firms_meeting"

    @property
    def options(self) -> Sequence[Option]:
        from scoring.enterprise.options import OPTIONS

        return OPTIONS

    @property
    def questions(self) -> Sequence[Question]:
        def answer(connection: sa.Connection, model: Model, task: Task) -> Answer:
            from scoring.enterprise.appeals.answering import answer

            return answer(connection, model, task)

        return [Question("what_if", answer)]

    @property
    def tables(self) -> SubjectTables:
        from scoring.enterprise.tables import TABLES

        return TABLES

    @property
    def model_type(self) -> type[Model]:
        from scoring.enterprise.model.fitted import EnterpriseModel

        return EnterpriseModel

    @property
    def recipe(self) -> Recipe:
        from scoring.enterprise.model import training

        return training

    @property
    def importing(self) -> Importing:
        from scoring.enterprise.importing.firms import IMPORTING

        return IMPORTING

    @property
    def imports(self) -> Sequence[ImportCommand]:
        from scoring.enterprise.importing.options import CORRECTION, KIND

        def events() -> Importing:
            from scoring.enterprise.importing.events import IMPORTING

            return IMPORTING

        def assessments() -> Importing:
            from scoring.enterprise.importing.assessments import IMPORTING

            return IMPORTING

        return [
            ImportCommand(self.name, lambda: self.importing, [CORRECTION]),
            ImportCommand("events", events, [KIND]),
            ImportCommand("assessments", assessments),
        ]

    @property
    def report(self) -> Section:
        from scoring.enterprise.report.section import SECTION

        return SECTION

    def generate(self, rows: int, seed: int) -> pa.Table:
        from scoring.enterprise.synthetic import generate

        return generate(rows, seed)

    def demo_data(self) -> DemoData:
        return demo_data()

    def declare_tables(self) -> SubjectTables:
        import_module("scoring.enterprise.appeals.tables")
        import_module("scoring.enterprise.inspection_tables")
        import_module("scoring.enterprise.registers")
        import_module("scoring.enterprise.rule_tables")
        import_module("scoring.enterprise.key_tables")
        import_module("scoring.enterprise.lost_tables")
        return self.tables

    def read_labelled(self, connection: sa.Connection, *, current_values: bool) -> pa.Table:
        from scoring.enterprise.model.pairing import read_assessments

        return read_assessments(connection, current_values=current_values)

    def study(self, request: Request) -> Study:
        from scoring.enterprise.model.study import study

        return study(request)
