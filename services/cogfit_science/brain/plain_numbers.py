"""Parses lines of plain decimal numbers straight from their bytes, which is most of a connectome's work.

A number is its digits as a whole number m, times 10^e. With up to 15 digits and |e| ≤ 22, both are exact in double
precision, and their product or quotient is correctly rounded: Clinger (1990), How to read floating point numbers
accurately. A longer number may be off in its last two bits. Importing this module loads Numba.
"""

import numpy as np
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, inline

Bytes = NDArray[np.uint8]

_POWERS = np.array([float(10**exponent) for exponent in range(280)])
_FULL = 10**17
"""From here on, a further digit could overflow m, and is too small to count."""
_MINUS, _PLUS, _POINT, _SPACE, _RETURN, _FEED, _ZERO, _E, _N, _SLASH, _A = b"-+. \r\n0en/a"
_LOWER = 0x20
_ONE = np.uint64(1)


@inline
def _digits(text: Bytes, at: np.uint64, whole: int) -> tuple[np.uint64, int, int]:
    """Append a run of digits to a whole number. Return where they end, that number, and how many did not fit."""
    dropped = 0
    while np.uint8(text[at] - _ZERO) < 10:
        if whole < _FULL:
            whole = 10 * whole + int(np.int64(text[at])) - _ZERO
        else:
            dropped += 1
        at += _ONE
    return at, whole, dropped


@inline
def _number(text: Bytes, start: np.uint64) -> tuple[np.uint64, float]:
    """Return where a number or BIDS's n/a ends, and its value. If there is neither, it ends where it starts."""
    is_negative = text[start] == _MINUS
    first = start + np.uint64(is_negative)
    at, whole, exponent = _digits(text, first, 0)
    if at == first:
        is_missing = text[start] == _N and text[start + _ONE] == _SLASH and text[start + np.uint64(2)] == _A
        return start + np.uint64(3 * is_missing), np.nan
    if text[at] == _POINT:
        first = at + _ONE
        at, whole, dropped = _digits(text, first, whole)
        exponent += dropped - int(np.int64(at - first))
    if text[at] | _LOWER == _E:
        is_small = text[at + _ONE] == _MINUS
        first = at + _ONE + np.uint64(is_small or text[at + _ONE] == _PLUS)
        at, written, _ = _digits(text, first, 0)
        exponent += -written if is_small else written
        if at == first:
            return start, np.nan
    if abs(exponent) >= len(_POWERS):
        return start, np.nan
    size = whole / _POWERS[-exponent] if exponent < 0 else whole * _POWERS[exponent]
    return at, float(size * (1 - 2 * is_negative))


@inline
def _after_spaces(text: Bytes, at: np.uint64) -> np.uint64:
    while text[at] == _SPACE:
        at += _ONE
    return at


@entry
def parse_lines(text: Bytes, delimiter: int, values: Floats) -> int:
    """Fill a row of `values` from each line, and return how many, or -1 if the text holds anything else.

    The text must end with a line feed, at which every loop stops, and `values` must have room for every line.
    """
    at, rows, width = np.uint64(0), 0, values.shape[1]
    while at < np.uint64(len(text)):
        at = _after_spaces(text, at)
        if text[at] != _FEED and text[at] != _RETURN:
            for column in range(width):
                end, values[rows, column] = _number(text, at)
                if end == at:
                    return -1
                at = _after_spaces(text, end)
                if column < width - 1:
                    if text[end if delimiter == _SPACE else at] != delimiter:
                        return -1
                    at = _after_spaces(text, at + np.uint64(delimiter != _SPACE))
            rows += 1
        at += np.uint64(text[at] == _RETURN)
        if text[at] != _FEED:
            return -1
        at += _ONE
    return rows
