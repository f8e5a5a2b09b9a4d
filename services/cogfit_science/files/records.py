"""Files that name each value beside it: JSON, JSON Lines and E-Prime's own logs."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import check_size, named_columns
from cogfit_science.specs.errors import InputError, listed

Record = dict[str, Any]

_MOST_CELLS = 100_000_000
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # numbers keep their spelling
_ASIDE = r"(?://|#|```)[^\r\n]*"  # a comment, or the fence of text that was copied from Markdown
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
        return _table(rows, options.model_copy(update={"decimal": options.decimal or "."}))
    except json.JSONDecodeError as error:
        raise InputError(f"This is not valid JSON: {error}.", at=_FILE) from None
    except (RecursionError, UnicodeError):
        raise InputError("This JSON is nested too deeply, or holds half of a surrogate pair.", at=_FILE) from None


def _values(text: str) -> Iterator[Any]:
    end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        value, end = _DECODER.raw_decode(text, gap.end())
        yield value


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _records(value: Any, *, is_alone: bool) -> list[Record]:
    if isinstance(value, list):
        return [row for item in value for row in _records(item, is_alone=False)]
    if not isinstance(value, dict):
        raise InputError("This JSON is not a table. Give a list with an object for each row.", at=_FILE)
    # A trial may hold a list of its own, such as of mouse positions.
    lists = [] if "rt" in value or "trial_type" in value else [k for k, own in value.items() if own and _is_rows(own)]
    if len(lists) > 1:
        lists = [key for key in lists if key in ("data", "trials")] or lists
    if len(lists) > 1:
        raise InputError(f"This JSON has several tables: {listed(lists)}. Upload one of them.", at=_FILE)
    if lists:
        shared = {key: own for key, own in value.items() if not isinstance(own, list | dict)}
        return [shared | row for row in _records(value[lists[0]], is_alone=False)]
    return _by_column(value) if is_alone else [value]


def _by_column(value: Record) -> list[Record]:
    """As pandas and R write a table, unless asked for records."""
    columns = list(value.values())
    try:
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            return [dict(zip(map(str, value["columns"]), row, strict=True)) for row in value["data"]]
        if all(isinstance(column, list) for column in columns):
            return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    except (ValueError, TypeError):
        raise InputError("The columns of this JSON differ in length.", at=_FILE) from None
    if not all(isinstance(column, dict) for column in columns):
        return [value]
    if all(map(str.isdecimal, value)):  # by row
        return columns
    rows: dict[str, Record] = {}
    for name, column in value.items():
        for index, cell in column.items():
            rows.setdefault(index, {})[name] = cell
    return list(rows.values())


def read_eprime(text: str, options: ReadOptions) -> Dataset:
    """A frame is logged when it ends, so a block's comes after its trials', and hands its values down to them."""
    header: Record = {}
    rows, depths = list[Record](), list[int]()
    frame, level = header, 1
    for line in map(str.strip, text.split("\n")):
        key, colon, value = line.partition(":")
        if line == "*** LogFrame Start ***":
            frame = {}
        elif line == "*** LogFrame End ***":
            first = len(rows)
            while first and depths[first - 1] > level:
                first -= 1
                rows[first], depths[first] = frame | rows[first], level
            if first == len(rows):
                rows.append(frame)
                depths.append(level)
        elif key == "Level" and value.strip().isdecimal():
            level = int(value)
        elif colon and key != "LevelName":
            frame[key] = value.strip()
    return _table([header | row for row in rows], options)


def _table(rows: list[Record], read: ReadOptions) -> Dataset:
    names = dict.fromkeys(name for row in rows for name in row)
    check_size(len(rows), len(names), _MOST_CELLS)
    return named_columns(
        [(name, pa.array([_cell(row.get(name)) for row in rows], pa.string())) for name in names], read
    )


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
