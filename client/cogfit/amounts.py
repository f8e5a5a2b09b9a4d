"""Sizes and times as people write them."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from cogfit.errors import UsageError

_SECONDS = {"s": 1, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}  # An m could be minutes or months.
_BYTES = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}
_BINARY_BYTES = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}


def _amount(text: str, units: Mapping[str, int], example: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    sizes = {unit.lower(): size for unit, size in units.items()}
    if not match or match[2] not in sizes:
        raise UsageError(f"Give a number and a unit ({', '.join(units)}), such as {example}; got {text!r}.")
    return float(match[1]) * sizes[match[2]]


def duration(text: str) -> timedelta:
    return timedelta(seconds=_amount(text, _SECONDS, "90d"))


def byte_count(text: str) -> int:
    return round(_amount(text, _BYTES | _BINARY_BYTES, "50GB"))


def bytes_text(count: int) -> str:
    unit = next((unit for unit, size in reversed(_BYTES.items()) if count >= size), "B")
    return f"{count} B" if unit == "B" else f"{count / _BYTES[unit]:,.1f} {unit}"


def to_the_second(time: str) -> str:
    return datetime.fromisoformat(time).isoformat(timespec="seconds").replace("+00:00", "Z")
