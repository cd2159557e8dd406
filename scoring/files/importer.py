"""Importing files, all or nothing."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import sqlalchemy as sa

from scoring.errors import ScoringError
from scoring.files import content, rejects, staging, statements, wording
from scoring.files.layouts import Importing, Say
from scoring.files.mapping import REJECT_HEADERS, Mapper, Source
from scoring.files.options import ImportOptions
from scoring.files.problems import Problems
from scoring.files.rows import BatchReader, Rows, Tally
from scoring.files.sources import open_grids, reading
from scoring.files.staging import Stage
from scoring.registry import import_commands
from scoring.subjects.imports import flag

_SHOWN_PROBLEMS = 20
# Past this many, an import that is going to be refused stops reading.
_ENOUGH_PROBLEMS = 1_000


def import_files(
    engine: sa.Engine, name: str, paths: Sequence[Path], options: ImportOptions, say: Say
) -> None:
    """Do `scoring import NAME` in one transaction. `say` gets each line of the report."""
    importing = _importing(name, options)
    mapper = Mapper(importing, options)
    found = [s for path in paths for s in _sources(path, importing, mapper, options, say)]
    mapper.require_options_used(found)
    joined = [source for source in found if source.layout and source.layout.is_joined]
    sources = [source for source in found if source not in joined]
    for source in sources:
        content.require_more_than_keys(source)
    with engine.connect() as connection:
        staging.begin(connection, [importing.target, *(source.target for source in found)])
        # The other files are checked first, as a join may take minutes.
        staged = _Staged(connection, importing, sources, options, say)
        report = importing.join(connection, joined, options, say) if importing.join else []
        report += staged.write()
        if importing.finish:
            report += importing.finish(connection, _by_layout(sources), options)
        if options.dry_run:
            report.append("This was a dry run: nothing was stored.")
        else:
            report += staged.save_rejects(options.rejects or rejects.default_path(paths[0]))
            connection.commit()
    for line in report:
        say(line)


class _Staged:
    """The sources' rows, read and checked. Making one raises if the import cannot go on."""

    def __init__(
        self,
        connection: sa.Connection,
        importing: Importing,
        sources: Sequence[Source],
        options: ImportOptions,
        say: Say,
    ) -> None:
        self._importing = importing
        self._sources = sources
        self._options = options
        self._say = say
        self._problems = Problems(connection)
        self._problems_read = 0
        lists = [number for number, source in enumerate(sources) if not source.has_records]
        self._stages = {importing.target: Stage(connection, importing.target, "import_rows", lists)}
        for target in (source.target for source in sources):
            if target not in self._stages:
                self._stages[target] = Stage(connection, target, f"import_{target.table.name}")

        tallies = [Tally() for _ in sources]
        is_all_read = all(self._load(number, tally) for number, tally in enumerate(tallies))
        for stage in self._stages.values():
            stage.check()
        if importing.before_writing:
            importing.before_writing(connection, sources, options)
        self._bad_rows = self._problems.bad_rows()
        if self._bad_rows:
            self._settle_bad_rows(is_all_read)
        for number, source in enumerate(sources):
            twins = self._stages[source.target].twins(number)
            for line in content.compare_repeats(source, twins, tallies[number].rows):
                say(line)

    def write(self) -> list[str]:
        written = {source.target for source in self._sources if source.has_records}
        return [
            line
            for target, stage in self._stages.items()
            if target in written
            for line in wording.change_lines(target.table.fullname, stage.write())
        ]

    def save_rejects(self, path: Path) -> list[str]:
        if not self._bad_rows:
            return []
        rejects.save(path, self._problems, self._sources, self._importing.is_personal)
        if self._importing.is_personal:
            return [
                f"The bad rows are in {path}, without names and free text. Mend them in the"
                " original file and import that again."
            ]
        return [f"The bad rows are in {path}. Mend them there and import that file."]

    def _load(self, number: int, tally: Tally) -> bool:
        """Stage one source. Returns False if it stopped early because too many rows were bad."""
        source, importing = self._sources[number], self._importing

        def amend(rows: Rows) -> None:
            if importing.amend and source.target is importing.target:
                importing.amend(rows, self._options)

        def send(reader: BatchReader) -> None:
            self._stages[source.target].add(number, reader.table)
            for problems in reader.problems:
                self._problems.add(number, problems)

        for line in wording.mapping_lines(source):
            self._say(line)
        with reading(source.grid.name), statements.in_background() as start:
            for batch in source.batches():
                if self._problems_read > _ENOUGH_PROBLEMS and not self._options.skip_bad:
                    return False
                left_out = importing.leave_out(batch, source) if importing.leave_out else {}
                reader = BatchReader(batch, source, tally, amend, left_out)
                start(send, reader)
                self._problems_read += sum(map(len, reader.problems))
        for line in wording.tally_lines(tally):
            self._say(line)
        return True

    def _settle_bad_rows(self, is_all_read: bool) -> None:
        problems = self._problems.find(limit=_SHOWN_PROBLEMS + 1)
        lines = [f"  {wording.problem_line(problem, self._sources)}" for problem in problems]
        if len(lines) > _SHOWN_PROBLEMS:
            lines[-1] = "  ..."
        count = ("" if is_all_read else "at least ") + wording.counted(self._bad_rows, "bad row")
        if not self._options.skip_bad:
            advice = "Mend them, or give --skip-bad to import the rest and save these to a file."
            raise ScoringError(
                "\n".join([f"Nothing was imported, because of {count}:", *lines, advice])
            )
        for line in (f"Left out {count}:", *lines):
            self._say(line)
        for stage in self._stages.values():
            stage.drop_bad_rows()


def _importing(name: str, options: ImportOptions) -> Importing:
    commands = import_commands()
    if name not in commands:
        raise ScoringError(f"There is no subject {name!r}. Give one of: {', '.join(commands)}.")
    if foreign := set(options.own) - {option.name for option in commands[name].options}:
        raise ScoringError(f"{flag(min(foreign))} does not apply to `scoring import {name}`.")
    if options.rejects and (options.rejects.suffix != ".xlsx" or options.rejects.exists()):
        raise ScoringError("--rejects takes the name of a new file that ends in .xlsx.")
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except LookupError:
        raise ScoringError(
            f"There is no encoding {options.encoding!r}. Give one such as gb18030 or cp1252."
        ) from None
    return commands[name].load()


def _sources(
    path: Path, importing: Importing, mapper: Mapper, options: ImportOptions, say: Say
) -> Iterator[Source]:
    grids = open_grids(path, options, mapper.rank, importing.formats)
    found = [mapper.source(grid) for grid in grids]
    sources = [source for source in found if source]
    for grid, source in zip(grids, found, strict=True):
        # Beside a table that is read, one with no key is only passed over.
        if importing.admit and (source or not sources):
            importing.admit(grid, source, options)
    if not sources:
        raise mapper.no_header(str(path), grids)
    # A second table with the same key may be about something else, such as shareholders.
    shapes = {tuple(s.headers) for s in sources if REJECT_HEADERS[0] not in s.headers}
    if len(shapes) > 1 and not all(source.layout for source in sources):
        raise ScoringError(
            f"{path} holds different tables: {', '.join(s.grid.name for s in sources)}. Name the"
            " right sheet with --sheet, or unpack the archive."
        )
    for grid, source in zip(grids, found, strict=True):
        if source:
            yield source
        else:
            reason = ", as it has no header for the key" if grid.head else ""
            say(f"{grid.name} ({grid.form}): passed over{reason}.")


def _by_layout(sources: Sequence[Source]) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {}
    for number, source in enumerate(sources):
        if source.layout:
            numbers.setdefault(source.layout.name, []).append(number)
    return numbers
