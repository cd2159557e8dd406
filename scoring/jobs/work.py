"""What a step is given to work with."""

from dataclasses import dataclass

import sqlalchemy as sa

from scoring.db import model_store
from scoring.db.records import SubjectTables
from scoring.db.tasks import Task
from scoring.inference.storage import unpack
from scoring.progress import Progress
from scoring.registry import SUBJECTS
from scoring.settings import Settings
from scoring.subjects.modelling import Model, Request
from scoring.subjects.options import CURRENT_VALUES


@dataclass(frozen=True)
class Work:
    engine: sa.Engine
    task: Task
    settings: Settings
    progress: Progress

    @property
    def tables(self) -> SubjectTables:
        return SUBJECTS[self.task.subject].tables

    def load_model(self, connection: sa.Connection, model_id: int, part: str = "model") -> Model:
        packed = model_store.arrays(connection, model_id, part)
        return unpack(packed, SUBJECTS[self.task.subject].model_type)

    def read_request(self, connection: sa.Connection) -> Request:
        options, subject = self.task.options, SUBJECTS[self.task.subject]
        current_values = CURRENT_VALUES.value_in(options)
        return Request(
            records=subject.read_labelled(connection, current_values=current_values),
            options=options,
            as_of=self.task.as_of,
            threads=self.settings.threads_for_training(),
            progress=self.progress,
        )
