"""The sentences and summaries that the text of several reports shares."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.errors import counted as counted  # It is lower down because trials/ needs it too.

_MOST_REASONS = 12


def joined(items: Iterable[object]) -> str:
    *others, last = list(map(str, items)) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def some(items: Sequence[object], most: int) -> str:
    """Joins the first `most` items, and counts the rest."""
    return joined([*items[:most], *[f"{len(items) - most:,} more"] * (len(items) > most)])


def paragraphs(*parts: str) -> str:
    """Joins those parts of a result that are not empty."""
    return "\n\n".join(filter(None, (part.strip() for part in parts)))


def listing(opening: str, items: Sequence[str], most: int = 12) -> str:
    """Makes a paragraph with a line for each item. It is empty if there are none."""
    rest = [f"The tables have {len(items) - most:,} more."] * (len(items) > most)
    return "\n".join([opening, *items[:most], *rest]) if items else ""


def number(value: float) -> str:
    """Writes three significant digits, or a large number's whole part."""
    text = f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".rstrip(".") if value else "0"
    return text.replace("-", "\u2212")


def with_interval(value: float, lower: float | None, upper: float | None, unit: str = "") -> str:
    ends = "" if lower is None or upper is None else f" (95% interval {number(lower)} to {number(upper)})"
    return f"{number(value)}{unit}{ends}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted_subject(count: int, noun: str) -> str:
    """Begins a passive sentence, as in "1 participant was" or "2 participants were"."""
    return f"{counted(count, noun)} {'was' if count == 1 else 'were'}"


def family_of(distribution: Prior) -> str:
    """Writes a prior, or how a value varies between people, as in `normal(0, 1)`."""
    family, (first, second) = next(iter(distribution.model_dump(exclude={"bounds"}).items()))
    return f"{family}({first:g}, {second:g})"


def exclusions(excluded: pa.Table) -> str:
    """Counts the rows left out for each reason, in a sentence that starts with a space, or is empty."""
    tallies = pc.value_counts(excluded["reason"]).to_pylist()
    reasons = [f"{tally['counts']:,} ({tally['values']})" for tally in tallies]
    if others := tallies[_MOST_REASONS:]:
        rows = sum(tally["counts"] for tally in others)
        reasons[_MOST_REASONS:] = [f"{rows:,} for {counted(len(others), 'other reason')}"]
    return f" The rows left out were {joined(reasons)}." if tallies else ""


def spread(values: pa.ChunkedArray) -> dict[str, float | None]:
    """Returns the median, the quartiles and the number of the values that are not null."""
    known = values.drop_null().to_numpy().astype(float)
    quartiles = np.quantile(known, [0.5, 0.25, 0.75]).tolist() if len(known) else [None] * 3
    return dict(zip(("median", "25%", "75%"), quartiles, strict=True)) | {"n": len(known)}


def by_column(table: pa.Table) -> pa.Table:
    """Returns a row with the `spread` of each column of real numbers."""
    names = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    return pa.Table.from_pylist([{"quantity": name} | spread(table[name]) for name in names])
