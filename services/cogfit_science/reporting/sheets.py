"""A table as the page sets it: its cells as text, its legend, and the width that it needs."""

import math
import re
from typing import NamedTuple

import pyarrow as pa

from cogfit_science.reporting import columns
from cogfit_science.reporting.labels import printable, width

MOST_ROWS = 1000

_P_VALUES = ("p", "p_adjusted", "p_permutation")
_PROSE = 20
"""A column with a cell of more letters than this is wrapped, to no fewer than this many."""
_LETTER, _PADDING = 0.56, 1.0
"""The rems that a digit of a wide font takes, and those between two columns. They follow the page's style."""


class Column(NamedTuple):
    name: str
    kind: str
    """It is `n` for numbers, `prose` for text that is wrapped, and otherwise `word`."""


class Sheet(NamedTuple):
    caption: str
    source: str
    columns: list[Column]
    rows: list[tuple[str, ...]]
    total: int
    """How many rows the table has, of which `rows` may be only the first."""
    legend: dict[str, str]
    """Columns that share a meaning share an entry."""
    rems: int
    """In less room than this, each row is set as a card."""


def sheet(caption: str, table: pa.Table, most: int = MOST_ROWS) -> Sheet:
    shown = columns.without_blanks(table.slice(0, most))
    texts = [_texts(name, column) for name, column in zip(shown.column_names, shown.columns, strict=True)]
    heads, rems = [], 0.0
    for field, cells in zip(shown.schema, texts, strict=True):
        letters = max(map(width, [*cells, *heading_words(field.name)]))
        is_number = pa.types.is_floating(field.type) or pa.types.is_integer(field.type)
        heads.append(Column(printable(field.name), "n" if is_number else "prose" if letters > _PROSE else "word"))
        rems += _LETTER * (letters if is_number else min(letters, _PROSE)) + _PADDING
    rows = list(zip(*texts, strict=True))
    return Sheet(caption, columns.source_of(table), heads, rows, len(table), columns.legend(shown), math.ceil(rems))


def heading_words(name: str) -> list[str]:
    """Splits a column's name at the places where it may be wrapped."""
    return re.split(r"(?<=[_ ])", name)


def _texts(name: str, column: pa.ChunkedArray) -> list[str]:
    values = column.to_pylist()
    if not pa.types.is_floating(column.type):
        return list(map(cell, values))
    if name in _P_VALUES:
        return ["< 0.001" if value is not None and value < 0.001 else cell(value) for value in values]
    if all(value is None or (value.is_integer() and abs(value) < 1e6) for value in values):
        return ["" if value is None else f"{value:,.0f}".replace("-", "\u2212") for value in values]
    return list(map(cell, values))


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value):
        size = abs(value)
        is_extreme = 0 < size < 0.001 or size >= 1e6
        text = f"{value:.1e}" if is_extreme else f"{value:,.1f}" if size >= 100 else f"{value:.3f}"
        return text.replace("-", "\u2212")
    return "" if value is None else printable(str(value))
