"""A firm's *readings*: what its record says, as numbers in their own units and classes of text."""

from collections.abc import Callable
from datetime import date
from functools import cached_property, lru_cache, partial

import numpy as np
import pyarrow as pa

from scoring.enterprise.model.events import COLUMNS, Events, EventSpec
from scoring.enterprise.model.lexicon import Lexicon
from scoring.inference.arrays import Floats, Mask
from scoring.inference.stored import pin, stored, tag
from scoring.inference.tables.columns import as_array, as_numbers, is_text
from scoring.inference.tables.extra import ExtraSpec
from scoring.inference.tables.warnings import Warnings

COUNTS = (
    "complaints",
    "insured_staff",
    "licences",
    "lawsuits",
    "penalties",
    "commendations",
    "sanctions",
)
TEXTS = ("listing", "ownership", "city", "status", "company_type", "staff_size")
# These have too many values to classify, so a model learns each as it is spelt.
PLAIN_TEXTS = ("industry", "district")
# A reading is named after the column that it comes from, except for these second readings of a
# column. The paper's method does not use them.
DETAILS = {"city name": "city", "investor": "company_type"}
# Keeps the logarithm finite for any capital that a `numeric` column can hold.
LARGEST_CAPITAL = 1e18
REMEMBERED_TEXTS = 4_096


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


@stored("firm-reader", eq=True)
class Reader:
    """Reads records in the way that a model's training did."""

    lexicon: Lexicon = tag(1)
    extra: ExtraSpec = tag(2)
    largest_capital: float = tag(3, default=LARGEST_CAPITAL)
    # The version of `read`, and of the code in `lexicon` that applies the rules.
    version: int = pin(4, latest=2)
    events: EventSpec = tag(5, default=EventSpec(), if_absent=EventSpec())

    def read(
        self,
        records: pa.Table,
        days: Floats | float,
        warnings: Warnings,
        events: Events | None = None,
    ) -> pa.Table:
        """Every reading, with NULL for the unknown. What is not understood goes to `warnings`.

        `founded_on` becomes the firm's age on `days`, which are counted from 1970. `events` are
        the records' own, unless others are given.
        """
        events = events or Events.of(records)
        events.warn_of_disagreements(records, warnings)
        numbers = self._numbers(records, events, days, warnings)
        numbers |= self.events.read(events, days, warnings)
        classes = self._classes(records, warnings)
        return pa.table(numbers | classes | self.extra.expand(records["extra"], warnings))

    def read_labelled(self, records: pa.Table, as_of: date) -> pa.Table:
        """As `read`, with each firm as old as it was when it was assessed."""
        days = np.nan_to_num(as_numbers(records["assessed_on"]), nan=day_number(as_of))
        readings = self.read(records, days, Warnings(records.num_rows))
        # Training wants plain text, and not the dictionary arrays that make scoring quick.
        plain = [c.cast(pa.string()) if is_text(c) else c for c in readings.columns]
        return pa.table(plain, readings.column_names)

    def _numbers(
        self, records: pa.Table, events: Events, days: Floats | float, warnings: Warnings
    ) -> dict[str, pa.Array]:
        numbers = {name: as_numbers(records[name]) for name in (*COUNTS, "complaint_reply_rate")}
        numbers |= {name: events.count_column(records, kind) for kind, name in COLUMNS.items()}

        age = days - as_numbers(records["founded_on"])
        warnings.add(age < 0, "founded_on is in the future and is treated as missing")
        numbers["founded_on"] = np.where(age < 0, np.nan, age)

        capital, rate = as_numbers(records["capital"]), as_numbers(records["capital_rate"])
        warnings.add(
            ~np.isnan(capital) & np.isnan(rate),
            "capital is treated as missing, because there is no exchange rate for ",
            records["capital_currency"],
        )
        largest = self.largest_capital
        numbers["capital"] = np.minimum(capital, largest) * np.minimum(rate, largest)
        return {name: pa.array(values, from_pandas=True) for name, values in numbers.items()}

    def _classes(self, records: pa.Table, warnings: Warnings) -> dict[str, pa.Array]:
        texts = {name: _Texts(records[name], self._meanings[name]) for name in TEXTS}
        for name, of_column in texts.items():
            ending = '" is not understood and is treated as missing'
            warnings.add(of_column.is_unclear(name), f'{name} "', records[name], ending)
        classes = {
            name: texts[DETAILS.get(name, name)].classes(name) for name in (*TEXTS, *DETAILS)
        }
        for name in PLAIN_TEXTS if self.version >= 2 else ():
            classes[name] = _Texts(records[name], self._meanings[name]).classes(name)
        sizes = classes["staff_size"]
        classes["staff_size"] = sizes.dictionary.cast(pa.float64()).take(sizes.indices)

        # Where no listing is stated, the company type may give one.
        stated, implied = classes["listing"], texts["company_type"].classes("listing")
        both = pa.concat_arrays([stated, implied])
        rows = np.arange(len(stated))
        classes["listing"] = both.take(
            np.where(texts["listing"].is_stated(), rows, len(rows) + rows)
        )
        return classes

    @cached_property
    def _meanings(self) -> dict[str, Callable[[str], "_Meaning"]]:
        """For each text column, `_meaning` with a memory: most batches hold the same few texts."""
        return {
            name: lru_cache(REMEMBERED_TEXTS)(partial(_meaning, self.lexicon, name))
            for name in (*TEXTS, *PLAIN_TEXTS)
        }


# The readings that a text gives, with None where it is not understood. "Unknown" gives none at all.
_Meaning = dict[str, str | int | None]


def _meaning(lexicon: Lexicon, column: str, typed: str) -> _Meaning:
    if (text := lexicon.normalise(typed)) is None:
        return {}
    if column in PLAIN_TEXTS:
        return {column: text}
    if column == "city":
        city = lexicon.gazetteer.city(text)
        return {"city": city and lexicon.gazetteer.tier(city), "city name": city}
    if column == "staff_size":
        return {column: lexicon.sizes.size_class(text)}
    meaning: _Meaning = {column: lexicon.classify(column, text)}
    if column == "company_type":
        meaning["investor"] = lexicon.classify("investor", text)
        meaning["listing"] = lexicon.classify("listing in company_type", text)
    return meaning


class _Texts:
    """A text column, of which each distinct value is looked at once."""

    def __init__(self, column: pa.ChunkedArray, meaning_of: Callable[[str], _Meaning]) -> None:
        encoded = as_array(column).dictionary_encode(null_encoding="encode")
        self._places = encoded.indices.to_numpy().astype(np.intp)
        distinct = encoded.dictionary.to_pylist()
        self._meanings = [{} if text is None else meaning_of(text) for text in distinct]

    def is_stated(self) -> Mask:
        return np.array([bool(meaning) for meaning in self._meanings], bool).take(self._places)

    def is_unclear(self, reading: str) -> Mask:
        unclear = [bool(meaning) and meaning[reading] is None for meaning in self._meanings]
        return np.array(unclear, bool).take(self._places)

    def classes(self, reading: str) -> pa.DictionaryArray:
        found = [meaning.get(reading) for meaning in self._meanings]
        texts = pa.array([None if each is None else str(each) for each in found], pa.string())
        return texts.dictionary_encode().take(self._places)
