"""Tables with a row for each person: features, an outcome or covariates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Floats, repeated
from cogfit_science.people.gaps import coded_as_missing
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.specs.fields import LONGEST_TEXT, Number, Spec, Text, omitted
from cogfit_science.trials.filters import apply_where, exclude_furniture
from cogfit_science.trials.roles import PARTICIPANT, existing, named_like
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.spec import Where

_ID = replace(PARTICIPANT, last_resort="id sample sampleid")


class PeopleSpec(Spec):
    id: Text | None = omitted()
    """This column holds the ids. If left out, it is found under a usual name."""
    where: Where = {}
    """This filter picks one row for a person who has several."""
    missing: Annotated[list[Number], Field(max_length=20)] | None = omitted()
    """These numbers stand for a missing value. By default, those such as -9999 do if they lie far from the rest."""


class People:
    """A table of people while a job reads it. `field` is the part of the spec that names it."""

    def __init__(self, dataset: Dataset, spec: PeopleSpec, field: str) -> None:
        self.sheet, self.spec, self.field = Sheet(dataset), spec, field
        candidates = [existing(self.sheet, spec.id, field, "id")] if spec.id else named_like(self.sheet, _ID)
        if len(candidates) > 1:
            raise InputError(
                f"More than one column could hold the ids: {listed(candidates)}. Name one.", at=(field, "id")
            )
        self.id = candidates[0] if candidates else None
        exclude_furniture(self.sheet, {"id": self.id})
        apply_where(self.sheet, spec.where, field, "where")

    def column(self, name: str, *at: str | int) -> str:
        return existing(self.sheet, name, self.field, *at)

    def ids(self) -> list[str]:
        """Return the ids of the rows still kept. A table with no column of ids has its rows' numbers."""
        sheet = self.sheet
        if self.id is None:
            return list(map(str, sheet.rows[sheet.kept]))
        labels = sheet.labels(self.id)
        sheet.exclude(sheet.equals(self.id, ""), f"{self.id} is blank")
        sheet.refuse(
            labels.where(lambda text: len(text) > LONGEST_TEXT), self.id, f"is over {LONGEST_TEXT} characters."
        )
        again = repeated(labels.codes, sheet.kept)
        sheet.refuse(again, self.id, f"has a second row. Pick one for each person with {self.field}.where.")
        return [labels.levels[code] for code in labels.codes[sheet.kept]]

    def labels(self, column: str) -> NDArray[np.object_]:
        """Return a column of the kept rows in the form in which labels are compared, with None for what is missing."""
        texts = self.sheet.labels(column)
        levels = [None if (level := cells.folded(text)) in cells.MISSING else level for text in texts.levels]
        by_row: NDArray[np.object_] = np.array(levels, dtype=object)[texts.codes[self.sheet.kept]]
        return by_row

    def numbers(self, columns: Sequence[str]) -> Floats:
        """Return these columns of the kept rows, with NaN for what is missing."""
        values = self.sheet.matrix(columns)
        coded = coded_as_missing(values) if self.spec.missing is None else np.isin(values, self.spec.missing)
        if coded.any() and self.spec.missing is None:
            where = listed((columns[k] for k in np.flatnonzero(coded.any(axis=0)).tolist()), 5)
            codes = ", ".join(f"{code:.0f}" for code in np.unique(values[coded]))
            self.sheet.warnings.append(
                f"{coded.sum():,} values of {codes} in {where} were taken for missing. "
                f"If they are real, set {quoted(self.field + '.missing')} to []."
            )
        values[coded] = np.nan
        return values
