"""The rows that any table loses before it is read: what is not data, and what a spec's `where` rules out."""

import numpy as np

from cogfit_science.files import cells
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials.roles import Columns, column_of, existing
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.spec import Bounds, Where

_SUMMARIES = ("average", "grand total", "mean", "median", "sd", "sum", "total")


def exclude_furniture(sheet: Sheet, columns: Columns) -> None:
    """Exclude the rows that joining files, or summing in a spreadsheet, leaves among the trials."""
    sheet.exclude(sheet.rows == 0, "the file has no rows")
    headings = [
        sheet.equals(name, name) for name in map(column_of, columns.values()) if name and not name.startswith("source_")
    ]
    if headings:
        sheet.exclude(np.logical_and.reduce(headings), "a repeat of the header")
    first = sheet.dataset.columns[0]
    for text in sheet.dataset.cells[first][-5:].to_pylist():
        if cells.folded(text).rstrip(":") in _SUMMARIES and (rows := sheet.equals(first, text)).sum() == 1:
            sheet.exclude(rows, "a summary row")


def apply_where(sheet: Sheet, where: Where, *at: str) -> None:
    for name, values in where.items():
        column = existing(sheet, name, *at, name)
        if isinstance(values, Bounds):
            numbers, lowest, highest = sheet.numbers(column), *values.ends
            wanted, asked = (numbers >= lowest) & (numbers <= highest), f"a number from {lowest:g} to {highest:g}"
        else:
            wanted, asked, present = sheet.holds(column, values), listed(values), sheet.words(column)
            if absent := [v for v in values if isinstance(v, str) and cells.folded(v) not in present]:
                sheet.warnings.append(
                    f"{'.'.join(at)} asks for {listed(absent)} in {quoted(column)}, which no row has."
                )
        if not wanted.any():
            message = f"No row holds {asked}. The column {quoted(column)} has {listed(sheet.labels(column).levels)}."
            raise InputError(message, at=(*at, name))
        sheet.exclude(~wanted, f"{column} not selected", asked=True)
