"""The sentences and summaries that several accounts share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def joined(items: Iterable[object]) -> str:
    *others, last = list(map(str, items)) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def distribution(given: Any) -> str:
    """A prior, or how a value varies between people."""
    if isinstance(given, int | float):
        return f"= {given:g}"
    family, numbers = next(iter(given.model_dump(exclude={"bounds"}).items()))
    return f"~ {family}({numbers[0]:g}, {numbers[1]:g})"


def exclusions(excluded: pa.Table) -> str:
    tallies = pc.value_counts(excluded["reason"]).to_pylist()
    reasons = joined(f"{tally['counts']:,} ({tally['values']})" for tally in tallies[:12])
    return f" The rows left out were {reasons}." if tallies else ""


def spread(values: pa.ChunkedArray) -> dict[str, float | None]:
    known = values.drop_null().to_numpy().astype(float)
    quartiles = np.quantile(known, [0.5, 0.25, 0.75]).tolist() if len(known) else [None] * 3
    return dict(zip(("median", "25%", "75%"), quartiles, strict=True)) | {"n": len(known)}


def by_column(table: pa.Table) -> pa.Table:
    names = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    return pa.Table.from_pylist([{"quantity": name} | spread(table[name]) for name in names])
