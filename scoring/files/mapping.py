"""Finding a grid's header, and the column that each header stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import pyarrow as pa
from xlsxwriter.utility import xl_col_to_name

from scoring.db.records import BOOKKEEPING
from scoring.errors import ScoringError
from scoring.files import dates, texts
from scoring.files.cells import Style, trim
from scoring.files.grids import HEAD_ROWS, Batch, Grid, Head
from scoring.files.headers import (
    BOOKKEEPING_IN_CHINESE,
    bare,
    folded,
    found_by,
    position_of,
    split_unit,
)
from scoring.files.layouts import Importing, Layout, Rule
from scoring.files.options import DecimalMark, ImportOptions
from scoring.files.spreadsheets import unguard
from scoring.files.targets import Target

EXTRA = "extra"
EXTRA_PREFIX = f"{EXTRA}."
# The columns that a workbook of rejected rows has besides the file's own.
REJECT_HEADERS = ("rejected row", "rejected because")
_ROW_NUMBERS = re.compile(r"#|no\.?|index|row|序号|行号|unnamed0")


@dataclass(frozen=True)
class Link:
    """A column of the file and the rule that reads it."""

    position: int
    rule: Rule
    style: Style
    beside: Sequence[int | None] = ()
    # The positions that are read where the cell is empty.
    fallbacks: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Source:
    """A grid that holds a table."""

    grid: Grid
    header_index: int
    headers: Sequence[str]
    layout: Layout | None
    target: Target
    links: Sequence[Link]
    # By position: the reason, or "" for a header that is simply not known.
    ignored: Mapping[int, str]

    @property
    def has_records(self) -> bool:
        return not self.layout or self.layout.has_records

    @property
    def unknown_positions(self) -> list[int]:
        return [position for position, reason in self.ignored.items() if not reason]

    def batches(self) -> Iterator[Batch]:
        return self.grid.batches(self.header_index)

    def link(self, column: str) -> Link | None:
        links = [link for link in self.links if column in (link.rule.column, *link.rule.also)]
        return min(links, key=lambda it: (it.rule.is_hint, it.rule.column != column), default=None)

    def title(self, position: int) -> str:
        return self.headers[position] or f"column {xl_col_to_name(position)}"


@dataclass(frozen=True)
class _Match:
    position: int
    rule: Rule
    unit: str
    fallbacks: Sequence[int] = ()


class Mapper:
    def __init__(self, importing: Importing, options: ImportOptions) -> None:
        self._importing = importing
        self._options = options
        # A column's first rule is the one for its own name.
        self._rules: dict[str, Rule] = {}
        for rule in importing.rules:
            self._rules.setdefault(rule.column, rule)
        self._mapped = {folded(header): column for header, column in options.targets.items()}
        key_headers = [
            header
            for layout in (None, *importing.layouts)
            for rule in self._rules_of(layout)
            if rule.column == self._target(layout).key[0]
            for header in rule.headers
        ]
        self._key_headers = tuple({bare(header) for header in chain(self._mapped, key_headers)})
        self._check_options()

    def rank(self, head: Head) -> int:
        return max(map(self._recognised, head), default=0)

    def source(self, grid: Grid) -> Source | None:
        """None if no row of the grid's head names the key."""
        scores = [self._recognised(row) for row in grid.head]
        if not any(scores):
            return None
        index = scores.index(max(scores))
        headers = [trim(unguard(header)) for header in grid.head[index]]
        names = [folded(header) for header in headers]
        layout = self._layout(headers)
        matches = list(self._matches(headers, layout))
        uses = [(match.rule.column, match.rule.is_hint) for match in matches]
        links = []
        for match, use in zip(matches, uses, strict=True):
            if uses.count(use) > 1 or names.count(names[match.position]) > 1:
                raise ScoringError(
                    f"{grid.name} has more than one column for {headers[match.position]!r}."
                    " Rename or delete all but the right one."
                )
            style = self._style(grid, index, layout, match)
            style = replace(style, file_columns=frozenset(column for column, _ in uses))
            beside = [position_of(header, names) for header in match.rule.beside]
            links.append(Link(match.position, match.rule, style, beside, match.fallbacks))
        used = {at for link in links for at in (link.position, *link.beside, *link.fallbacks)}
        ignored = {
            position: self._why_ignored(name, layout)
            for position, name in enumerate(names)
            if position not in used and (name or _has_cells(grid.head[index:], position))
        }
        if not names[0] and 0 in ignored:
            # Data frames write their index there.
            ignored[0] = "no header"
        links.sort(key=lambda link: link.position)
        return Source(grid, index, headers, layout, self._target(layout), links, ignored)

    def no_header(self, name: str, grids: Sequence[Grid]) -> ScoringError:
        key = self._rules[self._importing.target.key[0]]
        for layout in (self._layout(row) for grid in grids for row in grid.head):
            if layout:
                own = next(rule for rule in self._rules_of(layout) if rule.column == key.column)
                return ScoringError(
                    f"{name} is an export of {layout.name} with no header for the key,"
                    f" {key.column}. Export it again with the column {own.headers[0]}."
                )
        widest = max(
            ([cell[:40] for cell in row if cell] for grid in grids for row in grid.head),
            key=len,
            default=[],
        )
        return ScoringError(
            f"{name} has no header for the key ({', '.join(key.headers[:3])}) in its first"
            f" {HEAD_ROWS} rows. Its fullest row starts {widest[:12]}. If that is the header, name"
            f" the key's column with --map 'HEADER={key.column}'."
        )

    def require_options_used(self, sources: Sequence[Source]) -> None:
        headers = {folded(header) for source in sources for header in source.headers}
        for header in self._options.targets:
            if folded(header) not in headers:
                raise ScoringError(
                    f"No file has a column headed {header!r}. The first has:"
                    f" {', '.join(sources[0].headers)}."
                )

    def _check_options(self) -> None:
        target = self._importing.target
        unversioned = [each.name for each in target.fields if not each.is_versioned]
        not_features = ("", target.label, target.label_date, *unversioned)
        for header, column in self._options.targets.items():
            if column not in not_features and (why := self._why_barred(folded(header))):
                raise ScoringError(f"{header} cannot be stored as {column}: {why}.")
            if column and column not in self._rules and not self._is_extra(column):
                raise ScoringError(
                    f"There is no column {column!r}. Map {header!r} to one of:"
                    f" {', '.join(self._rules).replace(EXTRA, EXTRA_PREFIX + 'KEY')}."
                )
        columns = [column for column in self._options.targets.values() if column]
        if twice := {column for column in columns if columns.count(column) > 1}:
            raise ScoringError(f"Two headers are mapped to {min(twice)}. Choose one.")
        for column, unit in self._options.units.items():
            if column not in self._rules or not self._rules[column].kind.takes(folded(unit)):
                raise ScoringError(
                    f"--unit {column}={unit} is not understood. Give a column of the table and a"
                    " unit that suits it, such as 万元, USD or %."
                )

    def _recognised(self, row: Sequence[str]) -> int:
        if not any(bare(cell).startswith(self._key_headers) for cell in row):
            return 0
        layout = self._layout(row)
        columns = [match.rule.column for match in self._matches(row, layout)]
        return len(columns) if self._target(layout).key[0] in columns else 0

    def _layout(self, headers: Sequence[str]) -> Layout | None:
        if _is_our_chinese_export(headers):
            return None
        names = set(map(bare, headers))
        for layout in self._importing.layouts:
            if not all(_has_mark(names, mark) for mark in layout.marks):
                continue
            # A join reads only its own columns, so a file to which the user added one is no part.
            if not layout.is_joined or all(
                match.rule in layout.rules for match in self._matches(headers, layout)
            ):
                return layout
        return None

    def _target(self, layout: Layout | None) -> Target:
        return (layout and layout.target) or self._importing.target

    def _rules_of(self, layout: Layout | None) -> Sequence[Rule]:
        common = self._importing.rules if self._target(layout) is self._importing.target else ()
        return (*(layout.rules if layout else ()), *common)

    def _matches(self, headers: Sequence[str], layout: Layout | None) -> Iterator[_Match]:
        rules = self._rules_of(layout)
        free, filled = {}, set()
        for position, header in enumerate(headers):
            name = folded(header)
            column = self._mapped.get(name, header if self._is_extra(header) else None)
            if column:
                rule = self._rule_for(column, name, rules)
                unit = split_unit(name)[1]
                filled.add((column, False))
                yield _Match(position, rule, unit if rule.kind.takes(unit) else "")
            # A column that the user made the key is still what its header says, such as a name.
            if column in (None, *self._target(layout).key):
                free[position] = name
        for rule in rules:
            use = (rule.column, rule.is_hint)
            if use not in filled and (found := dict(found_by(rule, free))):
                position, *others = found
                del free[position]
                filled.add(use)
                yield _Match(position, rule, found[position], others if rule.falls_back else ())

    def _rule_for(self, column: str, name: str, rules: Sequence[Rule]) -> Rule:
        """The rule for a header that the user mapped: one that knows the header, if any does."""
        for rule in rules:
            if rule.column == column and not rule.is_hint and any(found_by(rule, {0: name})):
                return rule
        return self._rules.get(column) or Rule(column, (), texts.JSON_VALUE)

    def _style(self, grid: Grid, header_index: int, layout: Layout | None, match: _Match) -> Style:
        options, column, headers = self._options, match.rule.column, grid.head[header_index]

        def whole_column() -> Iterator[pa.Array]:
            return (batch.columns[match.position] for batch in grid.batches(header_index))

        # Semicolons are what spreadsheets use where the comma is the decimal mark.
        usual_mark = None if grid.separator == ";" else DecimalMark.POINT
        usual_order = layout.dates if layout else None
        return Style(
            column,
            unit=folded(options.units.get(column, match.unit)),
            is_unit_from_user=column in options.units,
            has_own_name=folded(headers[match.position]) == folded(column),
            is_verbatim=_is_our_chinese_export(headers)
            or set(headers) <= set(self._target(layout).table.columns.keys()),
            is_from_provider=layout is not None,
            is_sheet=grid.is_sheet,
            is_delimited=grid.separator is not None,
            decimal=options.decimal or usual_mark,
            is_decimal_from_user=options.decimal is not None,
            dates=options.dates,
            date_order=cache(lambda: dates.order_shown(whole_column(), usual_order)),
        )

    def _why_ignored(self, name: str, layout: Layout | None) -> str:
        if name in self._mapped:
            return "as asked"
        target = self._target(layout)
        automatic = {*BOOKKEEPING, *target.table.columns.keys()} - {*target.columns}
        if name in map(folded, (*automatic, *BOOKKEEPING_IN_CHINESE.values())):
            return "set by the database"
        if _ROW_NUMBERS.fullmatch(name) or name in map(folded, REJECT_HEADERS):
            return "about the file's rows"
        for rule in self._rules_of(layout):
            if any(found_by(rule, {0: name})):
                return f"another column gives {rule.column}"
            if split_unit(name)[0] in map(folded, rule.headers):
                return f"it may not mean {rule.column}; use --map if it does"
        return self._why_barred(name)

    def _why_barred(self, name: str) -> str:
        barred = self._importing.barred.items()
        return next((why for pattern, why in barred if re.fullmatch(pattern, name)), "")

    def _is_extra(self, column: str) -> bool:
        return EXTRA in self._rules and column.startswith(EXTRA_PREFIX) and column != EXTRA_PREFIX


def _has_mark(names: set[str], mark: str | list[str] | re.Pattern[str]) -> bool:
    if isinstance(mark, re.Pattern):
        return any(map(mark.fullmatch, names))
    return not names.isdisjoint(map(bare, [mark] if isinstance(mark, str) else mark))


def _is_our_chinese_export(headers: Sequence[str]) -> bool:
    return not set(headers).isdisjoint(BOOKKEEPING_IN_CHINESE.values())


def _has_cells(rows: Head, position: int) -> bool:
    return any(trim(row[position]) for row in rows if position < len(row))
