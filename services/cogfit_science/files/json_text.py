"""JSON and JSON Lines, in the layouts that experiments, pandas and R write."""

import json
import re
from collections.abc import Iterator

from cogfit_science.files.records import Record, from_records
from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.specs.errors import InputError, listed

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # Numbers keep their spelling.
_ASIDE = r"(?://|#|```)[^\r\n]*"  # This is a comment, or the fence of text that was copied from Markdown.
_GAP = re.compile(rf"(?:[\s,]+|{_ASIDE})*+")
_START = re.compile(rf'(?:\s+|{_ASIDE})*+[\s\[]*+(\{{\s*["}}]|(?<=\[)\]\s*$)')
_FILE = ("file",)


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def read_json(text: str, options: ReadOptions) -> Dataset:
    """Several values may follow each other, as in JSON Lines and in JATOS's results."""
    try:
        values = list(_values(text))
        rows = [row for value in values for row in _records(value, is_alone=len(values) == 1)]
        return from_records(rows, options.model_copy(update={"decimal": options.decimal or "."}))
    except json.JSONDecodeError as error:
        raise InputError(f"This is not valid JSON: {error}.", at=_FILE) from None
    except RecursionError, UnicodeError:
        raise InputError("This JSON is nested too deeply, or holds half of a surrogate pair.", at=_FILE) from None


def _values(text: str) -> Iterator[object]:
    end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        value, end = _DECODER.raw_decode(text, gap.end())
        yield value


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _records(value: object, *, is_alone: bool) -> list[Record]:
    if isinstance(value, list):
        return [row for item in value for row in _records(item, is_alone=False)]
    if not isinstance(value, dict):
        raise InputError("This JSON is not a table. Give a list with an object for each row.", at=_FILE)
    # A trial may hold a list of its own, such as of mouse positions.
    lists = (
        [] if "rt" in value or "trial_type" in value else [key for key in value if value[key] and _is_rows(value[key])]
    )
    if len(lists) > 1:
        lists = [key for key in lists if key in ("data", "trials")] or lists
    if len(lists) > 1:
        raise InputError(f"This JSON has several tables: {listed(lists)}. Upload one of them.", at=_FILE)
    if lists:
        shared = {key: cell for key, cell in value.items() if not isinstance(cell, list | dict)}
        return [shared | row for row in _records(value[lists[0]], is_alone=False)]
    return _by_column(value) if is_alone else [value]


def _by_column(value: Record) -> list[Record]:
    """Read a table that is stored by column, as pandas and R write one unless asked for records."""
    columns = list(value.values())
    try:
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            return [dict(zip(map(str, value["columns"]), row, strict=True)) for row in value["data"]]
        if all(isinstance(column, list) for column in columns):
            return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    except ValueError, TypeError:
        raise InputError("The columns of this JSON differ in length.", at=_FILE) from None
    if not all(isinstance(column, dict) for column in columns):
        return [value]
    if all(map(str.isdecimal, value)):  # The keys are the rows' numbers.
        return columns
    rows: dict[str, Record] = {}
    for name, column in value.items():
        for index, cell in column.items():
            rows.setdefault(index, {})[name] = cell
    return list(rows.values())
