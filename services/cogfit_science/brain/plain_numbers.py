"""Parses lines of plain decimal numbers straight from their bytes, which is most of a connectome's work.

A number is its digits as a whole number m, times 10^e. With up to 15 digits and |e| ≤ 22, both are exact in double
precision, and their product or quotient is correctly rounded: Clinger (1990), How to read floating point numbers
accurately. A longer number may be off in its last two bits.

A number's first eight bytes are taken at once, as one 64-bit word, so that no branch depends on how many digits it
has: Lemire (2021), Number parsing at a gigabyte per second. Importing this module loads Numba.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, inline

Bytes = NDArray[np.uint8]

_POWERS = np.array([float(10**exponent) for exponent in range(280)])
_SIGNS = np.array([1.0, -1.0])
_FULL = 10**17
"""From here on, a further digit could overflow m, and is too small to count."""
_MINUS, _PLUS, _POINT, _SPACE, _RETURN, _FEED, _ZERO, _E, _N, _SLASH, _A = b"-+. \r\n0en/a"
_LOWER = 0x20
_ONE, _THREE, _EIGHT, _BITS = np.array([1, 3, 8, 64], dtype=np.uint64)
_ZEROS, _PAST_NINE, _TOP_BITS = np.array([_ZERO, 0x80 - 10, 0x80], dtype=np.uint64) * np.uint64(0x0101010101010101)


@inline
def _word(text: Bytes, at: np.uint64) -> np.uint64:
    """Return eight bytes, with the first lowest. This compiles to one load."""
    word = np.uint64(0)
    for k in range(8):
        word |= np.uint64(text[at + np.uint64(k)]) << np.uint64(8 * k)
    return word


@inline
def _whole(digits: np.uint64) -> int:
    """Turn eight digits, a byte each, into their number, by joining neighbours into twos, fours and an eight."""
    twos = (digits * np.uint64(10 * 2**8 + 1) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    fours = (twos * np.uint64(100 * 2**16 + 1) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return int(np.int64(fours * np.uint64(10_000 * 2**32 + 1) >> np.uint64(32)))


@inline
def _head(text: Bytes, first: np.uint64) -> tuple[np.uint64, int, int]:
    """Read up to eight bytes of digits around a point, and return their end, m and e. Without a point, read none."""
    if first + _EIGHT >= np.uint64(len(text)):
        return first, 0, 0
    digits = _word(text, first) ^ _ZEROS
    others = ((digits + _PAST_NINE) | digits) & _TOP_BITS
    point, end = trailing_zeros(others) >> _THREE, trailing_zeros(others & (others - _ONE)) >> _THREE
    if point == 0 or point == _EIGHT or text[first + point] != _POINT:
        return first, 0, 0
    # The digits before the point move over it, and the last digit moves to the highest byte.
    through_point = others ^ (others - _ONE)
    joined = (digits << _EIGHT & through_point) | (digits & ~through_point)
    return first + end, _whole(joined << (_BITS - (end << _THREE))), int(np.int64(point + _ONE - end))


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
    at, whole, exponent = _head(text, first)
    sign = _SIGNS[np.uint64(is_negative)]
    if at != first and text[at] < _MINUS:  # A delimiter follows, as it does most numbers.
        return at, float(whole / _POWERS[np.uint64(-exponent)] * sign)
    if at == first:
        at, whole, exponent = _digits(text, first, 0)
        if at == first:
            is_missing = text[start] == _N and text[start + _ONE] == _SLASH and text[start + np.uint64(2)] == _A
            return start + np.uint64(3 * is_missing), np.nan
        at += np.uint64(text[at] == _POINT)
    first = at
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
    return at, float(size * sign)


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
    at, rows = np.uint64(0), 0
    while at < np.uint64(len(text)):
        at = _after_spaces(text, at)
        if text[at] != _FEED and text[at] != _RETURN:
            row, column, end = values[rows], np.uint64(0), at
            while True:
                end, row[column] = _number(text, at)
                if end == at:
                    return -1
                column += _ONE
                if column == np.uint64(len(row)):
                    break
                if text[end] != delimiter:
                    end = _after_spaces(text, end)
                    if text[end] != delimiter:
                        return -1
                at = _after_spaces(text, end + _ONE)
            at, rows = _after_spaces(text, end), rows + 1
        at += np.uint64(text[at] == _RETURN)
        if text[at] != _FEED:
            return -1
        at += _ONE
    return rows
