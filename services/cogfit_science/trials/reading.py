"""Says in a few lines how a table was read, so that a misreading is seen before any estimate."""

import numpy as np

from cogfit_science.files.table import FILE
from cogfit_science.numerics.arrays import Flags, Trials
from cogfit_science.specs.errors import counted, listed, quoted
from cogfit_science.trials.roles import Column, Columns, Marked, Units
from cogfit_science.trials.sheet import Labels, Sheet


def counts(people: Labels, counted_rows: Flags) -> dict[str, int]:
    return {"participants": len(people.among(counted_rows)), "trials": int(counted_rows.sum())}


def describe(
    sheet: Sheet, columns: Columns, units: Units, people: Labels, trials: Trials, counted_rows: Flags
) -> list[str]:
    source = counted(len(sheet.rows), "row")
    if FILE in sheet.dataset.cells.column_names:
        source += f" of {counted(len(sheet.labels(FILE).levels), 'file')}"
    unit_of = dict(units) | {"responded_at": units.onset}
    roles = (
        f"{role} is {_column(column)}" + (f" ({unit_of[role]})" if unit_of.get(role) else "")
        for role, column in columns.items()
        if column
    )
    source += f", as {sheet.program} writes them" * bool(sheet.program)
    lines = [f"Read {source}: {', '.join(roles) or 'one participant'}."]
    if left_out := [f"{count:,} ({reason})" for reason, count in sheet.reason_counts().most_common()]:
        lines.append(f"Left out: {', '.join(left_out)}.")
    return [*lines, _summary(people, trials, counted_rows)]


def _column(column: Column) -> str:
    return f"{listed(column.values, 5)} in {quoted(column.column)}" if isinstance(column, Marked) else quoted(column)


def _summary(people: Labels, trials: Trials, counted_rows: Flags) -> str:
    sizes = (sizes := np.bincount(people.codes[counted_rows]))[sizes > 0]
    each = f"{sizes.min():,}" + f" to {sizes.max():,}" * bool(np.ptp(sizes))
    facts = [
        f"{counted(len(sizes), 'participant')} and {counted(int(sizes.sum()), 'trial')}"
        + f" ({each} each)" * (len(sizes) > 1)
    ]
    if "rt" in trials and len(rts := (rts := trials["rt"][counted_rows])[~np.isnan(rts)]):
        facts += [f"{sizes.sum() - len(rts):,} without an RT"] * bool(len(rts) < sizes.sum())
        facts.append(f"median RT {np.median(rts):.3f} s")
    if "correct" in trials:
        facts.append(f"accuracy {trials['correct'][counted_rows].mean():.1%}")
    return f"{'; '.join(facts)}."
