"""A dataset while a job reads it: typed columns, and the rows left out so far with the reason for each."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.table import FILE, ROW, Dataset, Decimal
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.specs.fields import Value

_CELLS_AT_ONCE = 500_000
_SAMPLE, _MOSTLY_DISTINCT = 4096, 0.9


class Labels(NamedTuple):
    """A column as its distinct texts, in order of first appearance, and each row's index into them."""

    levels: list[str]
    codes: Ints

    def where(self, test: Callable[[str], bool]) -> Flags:
        """Return the rows whose text, in folded form, passes the test."""
        passed = np.array([test(cells.folded(level)) for level in self.levels], dtype=bool)
        return passed.take(self.codes) if passed.any() else np.zeros(len(self.codes), dtype=bool)

    def among(self, rows: Flags) -> list[str]:
        return [self.levels[code] for code in np.flatnonzero(np.bincount(self.codes[rows]))]

    def texts(self, rows: Ints) -> pa.Array:
        return pa.array(self.levels, pa.string()).take(self.codes[rows])


class Sheet:
    """Only rows that are still kept have to make sense, so a filter can take out what is not a trial."""

    def __init__(self, dataset: Dataset, deadline: float | None = None) -> None:
        """`deadline` is that of every row, in seconds, where a spec gives one."""
        if dataset.is_archive:
            raise InputError(
                "This dataset was taken for an archive of scans, which only the task connectome reads. "
                "If it holds tables, upload it with the read option files, such as '*.csv'."
            )
        self.dataset, self.deadline = dataset, deadline
        self.rows: Ints = dataset.cells[ROW].to_numpy()
        self.kept: Flags = np.ones(len(self.rows), dtype=bool)
        self.reasons = Labels(["kept"], np.zeros(len(self.rows), dtype=np.int64))
        self.warnings: list[str] = []
        self.program = ""
        """This names the lab program that wrote the table, once that is known."""
        self.timed_out: Flags = np.zeros(len(self.rows), dtype=bool)
        """That program logged these rows as having had no response, whatever their RT."""
        self.times: Floats | None = None
        self._by_letters: dict[str, str] | None = None
        self._numbers: dict[str, Floats] = {}
        self._encoded: dict[str, pa.DictionaryArray] = {}
        self._labels: dict[str, Labels] = {}

    def column_like(self, name: str) -> str | None:
        """Find a program's column in any letter case and punctuation, since R and others respell names."""
        if self._by_letters is None:
            self._by_letters = {cells.letters(column): column for column in self.dataset.columns[::-1]}
        return self._by_letters.get(cells.letters(name))

    def put(self, column: str, texts: pa.Array) -> None:
        """Add a column, or mend one."""
        self.dataset, self._by_letters = self.dataset.with_column(column, texts), None
        for cache in (self._numbers, self._encoded, self._labels):
            cache.pop(column, None)

    def in_order(self, rows: Ints, fits: Ints) -> Ints:
        """Sort rows by their fit, and then by time if there are absolute times, or else as the file has them."""
        if self.times is not None:
            return rows[np.lexsort((self.times[rows], fits[rows]))]
        return rows[np.argsort(fits[rows], kind="stable")]

    def exclude(self, rows: Flags, reason: str, *, asked: bool = False, remembered: bool = False) -> None:
        """Leave rows out, with a warning unless the spec `asked` for it.

        Rows that are `remembered` are not scored, but stay kept as the history of later trials.
        """
        rows = rows & self.kept
        if count := int(rows.sum()):
            self.kept &= ~rows | remembered
            self.reasons.codes[rows] = len(self.reasons.levels)
            self.reasons.levels.append(reason)
            if not asked:
                self.warnings.append(self._notice(count, reason))

    def reason_counts(self) -> Counter[str]:
        """Count the rows that are left out for each reason. A reason may have been given more than once."""
        counts, tally = np.bincount(self.reasons.codes), Counter[str]()
        for code in np.flatnonzero(counts[1:]) + 1:
            tally[self.reasons.levels[code]] += int(counts[code])
        return tally

    def left_out_for(self, reason: str) -> Flags:
        return np.isin(self.reasons.codes, [code for code, text in enumerate(self.reasons.levels) if text == reason])

    def readmit(self, rows: Flags) -> None:
        """Take back rows that were left out, and correct the warnings that counted them."""
        for code in np.unique(self.reasons.codes[rows]):
            left_out, reason = self.reasons.codes == code, self.reasons.levels[code]
            if (notice := self._notice(left_out.sum(), reason)) in self.warnings:
                place, remaining = self.warnings.index(notice), (left_out & ~rows).sum()
                self.warnings[place : place + 1] = [self._notice(remaining, reason)] if remaining else []
        self.kept |= rows
        self.reasons.codes[rows] = 0

    def _notice(self, count: int, reason: str) -> str:
        return f"{count:,} of {len(self.rows):,} rows left out: {reason}."

    def refuse(self, rows: Flags, column: str, expected: str) -> None:
        """Raise for the first of these rows that is still kept, if any is."""
        if len(wrong := np.flatnonzero(rows & self.kept)):
            cell = quoted(self.dataset.cells[column][int(wrong[0])].as_py())
            others = f" {len(wrong) - 1:,} later rows have the same fault." if len(wrong) > 1 else ""
            error = InputError(f"{cell} {expected}{others}", row=int(self.rows[wrong[0]]), column=column)
            raise error.within(place[0].as_py()) if (place := self.places(wrong[:1]).get("file")) else error

    def places(self, rows: Ints) -> dict[str, pa.Array]:
        """Return the file and the row number of each of these rows, as they were uploaded."""
        cells = self.dataset.cells
        return ({"file": cells[FILE].take(rows)} if FILE in cells.column_names else {}) | {"row": self.rows[rows]}

    def labels(self, column: str) -> Labels:
        if column not in self._labels:
            encoded = self._encode(column)
            texts = [unicodedata.normalize("NFC", text) for text in encoded.dictionary.to_pylist()]
            index = {text: code for code, text in enumerate(dict.fromkeys(texts))}
            codes = encoded.indices.to_numpy().astype(np.int64)
            if len(index) < len(texts):
                codes = np.array([index[text] for text in texts])[codes]
            self._labels[column] = Labels(list(index), codes)
        return self._labels[column]

    def words(self, column: str) -> set[str]:
        """Return every text in a column, in folded form."""
        return set(map(cells.folded, self.labels(column).levels))

    def is_empty(self, column: str) -> bool:
        return len(self._encode(column).dictionary) <= len(cells.MISSING) and self.words(column) <= cells.MISSING

    def equals(self, column: str, text: str) -> Flags:
        encoded = self._encode(column)
        is_text: Flags = pc.equal(encoded.dictionary, text).to_numpy(zero_copy_only=False)
        return is_text[encoded.indices.to_numpy()] if is_text.any() else np.zeros(len(self.rows), dtype=bool)

    def starts_with(self, column: str, pattern: str) -> bool:
        """Say whether any cell of the column starts with the pattern."""
        return bool(pc.any(pc.match_substring_regex(self._encode(column).dictionary, f"^{pattern}")).as_py())

    def holds(self, column: str, values: Iterable[Value]) -> Flags:
        """Return the rows that hold any of the values, however the file spells it."""
        spellings: set[str] = set()
        numbers: list[float] = []
        for value in values:
            if value is None:
                spellings |= cells.MISSING
            elif isinstance(value, bool):
                spellings |= cells.YES if value else cells.NO
            elif isinstance(value, str):
                spellings.add(cells.folded(value))
            else:
                numbers.append(value)
        spelled = self.labels(column).where(spellings.__contains__)
        return spelled | np.isin(self.parsed(column), numbers) if numbers else spelled

    def numbers(self, column: str) -> Floats:
        """Return a column's numbers, with NaN where a cell is missing. Any other text in a kept row is refused."""
        numbers, encoded = self.parsed(column).copy(), self._encode(column)
        codes = encoded.indices.to_numpy()
        if not len(odd := np.unique(codes[np.isnan(numbers) & self.kept])):
            return numbers
        texts = encoded.dictionary.take(odd).to_pylist()
        wrong = odd[[cells.folded(text) not in cells.MISSING for text in texts]]
        expected = f"is not a number such as 0{self._decimal(column)}52. Leave a missing value blank, or write NA."
        self.refuse(np.isin(codes, wrong), column, expected)
        return numbers

    def matrix(self, columns: Sequence[str]) -> Floats:
        """Return the kept rows of any number of columns, with NaN where a cell is missing."""
        table, kept = self.dataset.cells.select(columns), np.flatnonzero(self.kept)
        numbers, step = np.empty((len(columns), len(kept))), max(_CELLS_AT_ONCE // len(self.rows), 1)
        decimal = self._decimal(columns[0]) if columns else "."
        for first in range(0, len(columns), step):
            part = table.select(range(first, min(first + step, len(columns))))
            texts = pa.concat_arrays([chunk for column in part.columns for chunk in column.chunks])
            texts = texts if self.kept.all() else texts.filter(np.tile(self.kept, part.num_columns))
            values, wrong = cells.parse_many(texts, decimal)
            if wrong.any():
                column, row = divmod(int(wrong.argmax()), len(kept))
                expected = "is not a number. Leave the column out, or write NA for a missing value."
                self.refuse(np.arange(len(self.rows)) == kept[row], columns[first + column], expected)
            numbers[first : first + step] = values.reshape(part.num_columns, -1)
        return numbers.T

    def _encode(self, column: str) -> pa.DictionaryArray:
        """Finding the equal cells of a column such as finely timed RTs is dear, so its dictionary has every cell."""
        if column not in self._encoded:
            texts = self.dataset.cells[column]
            if len(texts) > _SAMPLE and len(pc.unique(texts[:_SAMPLE])) > _MOSTLY_DISTINCT * _SAMPLE:
                rows = np.arange(len(texts), dtype=np.int32)
                self._encoded[column] = pa.DictionaryArray.from_arrays(rows, texts.combine_chunks())
            else:
                self._encoded[column] = texts.dictionary_encode().combine_chunks()
        return self._encoded[column]

    def parsed(self, column: str) -> Floats:
        """Return a column's numbers, with NaN for any other cell. They are shared, and must not be changed."""
        if column not in self._numbers:
            encoded = self._encode(column)
            self._numbers[column] = cells.parse_many(encoded.dictionary, self._decimal(column))[0][
                encoded.indices.to_numpy()
            ]
        return self._numbers[column]

    def _decimal(self, column: str) -> Decimal:
        if self.dataset.read.decimal:
            return self.dataset.read.decimal
        encoded = self._encode(column)
        if marks := cells.decimal_marks(encoded.dictionary):
            return "." if "." in marks else ","
        # Every mark is followed by three digits. Beside numbers such as 987, it may be grouping them.
        mark: Decimal = "," if cells.thousands(encoded.dictionary, ",").any() else "."
        doubtful = cells.thousands(encoded.dictionary, mark)
        if (cells.parse_numbers(encoded.dictionary, mark)[~doubtful] >= 100).any():
            expected = 'may be a decimal or thousands. Upload the file with the read option "decimal".'
            self.refuse(doubtful[encoded.indices.to_numpy()], column, expected)
        return mark
