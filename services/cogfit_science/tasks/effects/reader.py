"""Reads an `effects` job's outcomes and variables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cogfit_science.design.model import ACCUMULATOR, MATCH
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.people.gaps import coded_as_missing
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.tasks.effects.spec import EffectsSpec, Family
from cogfit_science.tasks.fit import caveats
from cogfit_science.trials import choices as choice_trials
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.roles import Columns, Role, Units, existing, yes_or_no
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.variables import read_variables

_ROLES: dict[str, Family] = {"correct": "binomial", "rt": "gamma"}

ROW = " "
"""The column of the trials that holds each one's place in the sheet. The space keeps it apart from a user's names."""
TERM = "term"


def column_of(outcome: str) -> str:
    """Returns the name under which `Reader` puts an outcome's values among the trials."""
    return ROW + outcome


def parameter_of(sheet: Sheet, outcome: str) -> str:
    """Returns the parameter itself, for an outcome such as `v[match=true]` or `B:emphasis[speed]`."""
    return outcome if outcome in sheet.labels("parameter").levels else re.split(r"[:\[]", outcome)[0]


def cell_columns(sheet: Sheet) -> list[str]:
    """Returns the columns that tell apart a parameter's values in one fit. Other parameters leave them blank."""
    if not caveats.holds_estimates(sheet):
        return []
    columns, parameters = sheet.dataset.columns, sheet.labels("parameter")
    return [
        column
        for column in columns[: columns.index("estimate")]
        if column in (TERM, MATCH, ACCUMULATOR)
        or 0 < len(parameters.among(~sheet.equals(column, ""))) < len(parameters.levels)
    ]


@dataclass
class Reader:
    """Reads any table as a trial format would, and keeps the sheet, each outcome's family and the variables."""

    spec: EffectsSpec
    sheet: Sheet = field(init=False)
    families: dict[str, Family] = field(default_factory=dict)
    variables: Mapping[str, Factor | Floats] = field(default_factory=dict)

    @property
    def roles(self) -> tuple[Role, ...]:
        """A program's RTs are looked for only if the job has a use for them."""
        select = self.spec.select
        is_wanted = _ROLES.keys() & set(self.spec.outcomes) or select.rt or select.min_errors
        return choice_trials.ROLES if is_wanted or self.spec.columns.keys() - {"participant", "study"} else ()

    def find(self, sheet: Sheet, given: Columns) -> Columns:
        """Choice trials are read as a fit reads them, where they can be, so that both leave out the same rows."""
        select, needed = self.spec.select, _ROLES.keys() & set(self.spec.outcomes)
        try:
            return choice_trials.find(sheet, given) if needed or select.rt or select.min_errors else {}
        except InputError:
            names_a_role = any(given.get(role.name) for role in choice_trials.ROLES)
            if select.rt or select.min_errors or names_a_role or not needed <= set(sheet.dataset.columns):
                raise
            return {}

    def read(self, sheet: Sheet, columns: Columns, units: Units, people: Ints) -> tuple[Trials, Units]:
        trials, units = (
            choice_trials.read(sheet, columns, units, people, for_model=False) if "rt" in columns else ({}, units)
        )
        self.sheet, self.variables = sheet, self._variables(sheet)
        outcomes, family = self._outcomes(sheet), self.spec.family
        if isinstance(family, dict) and (unknown := family.keys() - set(outcomes)):
            raise InputError(f"{listed(unknown)} is not among the outcomes.", at=("family", min(unknown)))
        for index, name in enumerate(outcomes):
            self.families[name] = family if isinstance(family, str) else family.get(name, _ROLES.get(name, "gaussian"))
            trials[column_of(name)] = self._values(sheet, trials, name, index)
        return trials | {ROW: np.arange(len(people))}, units

    def _variables(self, sheet: Sheet) -> dict[str, Factor | Floats]:
        formula, of_cells = formulas.parse(self.spec.formula), {cells.folded(c): c for c in cell_columns(sheet)}
        kinds = dict(formula.kinds)
        for name in kinds:
            if column := of_cells.get(cells.folded(name)):
                # The fit has already settled that this is a factor, and which parameters depend on it.
                kinds[name] = kinds[name] or "factor"
                sheet.exclude(sheet.equals(column, ""), f"the parameter does not depend on {column}", asked=True)
        reference = {name: str(level) for name, level in self.spec.reference.items()}
        return read_variables(sheet, formula._replace(kinds=kinds), reference)

    def _outcomes(self, sheet: Sheet) -> list[str]:
        if self.spec.outcomes:
            return list(dict.fromkeys(self.spec.outcomes))
        if not caveats.holds_estimates(sheet):
            raise InputError(f"Name the outcomes, among {listed(sheet.dataset.columns)}.", at=("outcomes",))
        return sheet.labels("parameter").among(sheet.kept)

    def _values(self, sheet: Sheet, trials: Trials, name: str, index: int) -> Floats:
        rows = sheet.kept
        if caveats.holds_estimates(sheet):
            if (parameter := parameter_of(sheet, name)) not in (known := sheet.labels("parameter").levels):
                message = f"The estimates have no parameter {quoted(parameter)}. {choices(parameter, known)}"
                raise InputError(message, at=("outcomes", index))
            rows, column = rows & sheet.equals("parameter", parameter), "estimate"
            if "status" in sheet.dataset.columns:
                rows &= ~sheet.equals("status", "fixed")
            values = np.where(rows, sheet.numbers(column), np.nan)
        elif name in _ROLES and name in trials:
            values, column = trials[name].astype(float), ""
        elif self.families[name] == "binomial":
            column = existing(sheet, name, "outcomes", index)
            yes, missing = yes_or_no(sheet, Role(name, ""), column)
            values = np.where(missing, np.nan, yes)
        else:
            values = np.where(rows, sheet.numbers(column := existing(sheet, name, "outcomes", index)), np.nan)
            values[coded_as_missing(values[:, None])[:, 0]] = np.nan
        impossible = {"binomial": (values != 0) & (values != 1), "gamma": values <= 0, "gaussian": False}
        if (wrong := rows & ~np.isnan(values) & impossible[self.families[name]]).any():
            row = sheet.rows[wrong.argmax()]
            message = f"{name} is {values[wrong][0]:g}, which the {self.families[name]} family cannot give."
            raise InputError(message, row=int(row), column=column or None, at=("family",))
        if lacking := sheet.rows[rows & np.isnan(values)].tolist():
            sheet.warnings.append(f"{name} is missing, or has a code such as -9999, in rows {listed(lacking, 5)}.")
        return values
