"""What the text in a cell means: a number, a yes or a no, or nothing."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files.table import Decimal
from cogfit_science.numerics.arrays import Flags, Floats

MISSING = frozenset(
    ["", ".", "-", "--", "\u2013", "\u2014", "[]", "#n/a", "#null!", "<na>", "missing", "n/a", "n.a.", "na"]
) | {"nan", "nil", "none", "null", "undefined"}
YES = frozenset(["1", "true", "t", "yes", "y", "correct", "right", "hit", "wahr", "waar", "vrai"])
NO = frozenset(["0", "-1", "false", "f", "no", "n", "incorrect", "wrong", "error", "falsch", "onwaar", "faux"])

CODES = frozenset(sign + "9" * digits for digits in range(2, 8) for sign in ("", "-"))
"""These numbers often stand for a missing value."""

_RT = re.compile(
    r"(^|[\W_]|(?-i:(?<=[a-z])(?=[A-Z])))(rts?|latency|(resp|response|reaction)[ _.]?times?)($|[\W_])", re.I
)
_NO_NUMBER = pa.array([*MISSING, "inf", "-inf"])
_MARKS: tuple[Decimal, Decimal] = (".", ",")
_NUMERIC = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*(?:[ '\u2019]\d{3}(?:[.,]\d*)?)*(?:e[-+]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"\+?(-?\d+)[.,]0{1,2}|\+(\d+)|(-?[01])[.,]0+")


def folded(text: str) -> str:
    """Return the form in which cells are compared: in any letter case, and with 1.0 the same as 1."""
    text = unicodedata.normalize("NFKC", text.strip()).casefold().replace("\u2212", "-")
    whole = _WHOLE.fullmatch(text)
    return whole[whole.lastindex or 0] if whole else text


def letters(name: str) -> str:
    """Return the form in which the names of columns are compared: their letters and digits, in lower case."""
    return "".join(filter(str.isalnum, name.casefold()))


def names_an_rt(text: str) -> bool:
    return bool(_RT.search(text))


def looks_numeric(text: str) -> bool:
    """Say whether a text is a number, with either decimal mark and any grouping of its digits."""
    return bool(_NUMERIC.fullmatch(text))


def mostly_numeric(texts: Collection[str]) -> bool:
    return 2 * sum(map(looks_numeric, texts)) > len(texts)


def _matches(cells: pa.Array, pattern: str) -> Flags:
    matched: Flags = pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)
    return matched


def _grouped(mark: str) -> str:
    return rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def decimal_marks(cells: pa.Array) -> set[Decimal]:
    """Return the marks that some cell can only be using as a decimal: 0,5 shows one, and 1,234 does not."""
    marks = set()
    for mark, other in (_MARKS, _MARKS[::-1]):
        decimal = _matches(cells, rf"[-+]?(?:\d*|{_grouped(other)})[{mark}]\d+(?:[eE][-+]?\d+)?")
        if (decimal & ~_matches(cells, f"[-+]?{_grouped(mark)}")).any():
            marks.add(mark)
    return marks


def thousands(cells: pa.Array, mark: Decimal) -> Flags:
    """Return the cells, such as 1,234, in which `mark` may be grouping digits."""
    return _matches(cells, f"[-+]?{_grouped(mark)}")


def parse_numbers(cells: pa.Array, decimal: Decimal) -> Floats:
    """Return each cell's number, or NaN for whatever is not one."""
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
    grouping = f"{',' if decimal == '.' else '.'} '\u2019"
    digits = rf"(?:\d+|{_grouped(grouping)})"
    valid = _matches(cells, rf"[-+]?(?:{digits}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,2}})?")
    plain = pc.replace_substring_regex(cells.filter(valid), f"[{grouping}]", "")
    numbers = np.full(len(cells), np.nan)
    numbers[valid] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
    return numbers


def parse_many(cells: pa.Array, decimal: Decimal) -> tuple[Floats, Flags]:
    """Return the numbers, with NaN for a missing or infinite one, and the cells that are neither.

    Arrow's own conversion is thirty times as fast, where it takes every cell.
    """
    wrong = np.zeros(len(cells), dtype=bool)
    try:
        numbers = (cells if decimal == "." else _with_points(cells)).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        given = ~pc.is_in(pc.utf8_lower(cells), _NO_NUMBER).to_numpy(zero_copy_only=False)
        numbers = np.full(len(cells), np.nan)
        if given.all():
            numbers = parse_numbers(cells, decimal)
            wrong = np.isnan(numbers)
        else:
            numbers[given], wrong[given] = parse_many(cells.filter(given), decimal)
    return np.where(np.isinf(numbers), np.nan, numbers), wrong


def _with_points(cells: pa.Array) -> pa.Array:
    """A point among decimal commas groups digits, and is left to the slower reading."""
    return pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
