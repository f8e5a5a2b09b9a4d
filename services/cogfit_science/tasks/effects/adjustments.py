"""Decides which of a fit's estimates cannot be tested as they stand, and plans the units that replace them.

matched_trials    The estimates rest on unequal numbers of trials. `matching.py` says why that matters.
simulated_bias    Another parameter has a large effect, which `leakage.py` keeps out of this one.
withheld          That effect leaves this parameter to its prior at some levels and not at others. The difference
                  is then the prior's, and no simulation from the estimates can show by how much.
posterior_draws   A hierarchical fit has shrunk them towards a population that has the effects being tested. Its
                  draws then give the population's answer.
separate_fits     It has shrunk them towards a population that lacks those effects, which would hide some and leak
                  others between parameters. Each person is then fitted alone.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_matrix
from cogfit_science.files import cells
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, Ints, scored
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks import tabular
from cogfit_science.tasks.effects import leakage, matching, replacements
from cogfit_science.tasks.effects.leakage import Key
from cogfit_science.tasks.effects.outcomes import Outcome, name_of
from cogfit_science.tasks.effects.reader import TERM, parameter_of
from cogfit_science.tasks.effects.replacements import Wanted
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fit import caveats, refits
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import fit_tables
from cogfit_science.tasks.protocol import Result, Tables
from cogfit_science.trials.selection import number_fits
from cogfit_science.trials.sheet import Labels, Sheet
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import stored_name

Adjustment = Literal["matched_trials", "simulated_bias", "withheld", "posterior_draws", "separate_fits"]

_UNEVEN = 0.2
"""A difference between levels in the share of estimates that the prior set."""


class Planned(NamedTuple):
    adjustments: list[str | None]
    """Each outcome's, joined by commas."""
    units: list[Tables]


class _Strata(NamedTuple):
    """Each fit's trials, split by the levels of some factors."""

    numbers: dict[Key, int]
    """By the fit's key, followed by the levels."""
    counts: Floats
    of_trials: Ints


def parent_fit(spec: EffectsSpec, sheet: Sheet, parent: Result | None) -> FitSpec | None:
    """Returns the fit whose estimates these are, if they are to be adjusted."""
    if not (spec.adjust and caveats.holds_estimates(sheet)):
        return None
    if parent and parent.spec["task"] == "fit":
        return FitSpec.model_validate(parent.spec)
    if parent is None and "rhat" in sheet.dataset.columns:
        raise InputError(
            "These are a hierarchical fit's estimates, which are shrunk together, so a test of them alone finds false "
            'effects. Give the job instead, as {"job": …, "table": "estimates"}.',
            at=("data",),
        )
    return None


def is_hierarchical(fit: FitSpec | None) -> bool:
    return fit is not None and METHODS[fit.method.name].joint


def _shapes(formula: formulas.Formula) -> list[set[tuple[str, bool, int]]]:
    """Describes each term's parts by their variable, log and degree, so that `scale(age)` and `age` are alike."""

    def shape(name: str) -> tuple[str, bool, int]:
        transform = formula.transforms.get(name, formulas.Transform(name, logged=False))
        return cells.folded(transform.variable), transform.logged, max(transform.degree, 1)

    return [set(map(shape, term)) for term in formula.terms]


class Adjuster:
    def __init__(self, spec: EffectsSpec, sheet: Sheet, fit: FitSpec, parent: Result) -> None:
        self.spec, self.sheet, self.fit, self.parent = spec, sheet, fit, parent
        self.model, self.key_columns = fit.model.build(), ["participant", *fit.by]
        self.factors = [name for name in fit_tables.factors(fit.model.parameters) if name in sheet.dataset.columns]
        self.of_terms = TERM in sheet.dataset.columns
        self._strata: dict[tuple[str, ...], _Strata] = {}

    def plan(self, outcomes: Sequence[Outcome], designs: Sequence[Tables]) -> Planned:
        xs, adjustments = [as_matrix(design["rows"]["x"]) for design in designs], list[list[Adjustment]]()
        drawn, refitted, sizes = list[Wanted](), dict[tuple[str, ...], list[Wanted]](), dict[tuple[str, ...], Floats]()
        scenario = self._scenario(outcomes, xs) if isinstance(self.fit.method, OptimiseSpec) else None
        for index, (outcome, x) in enumerate(zip(outcomes, xs, strict=True)):
            if is_hierarchical(self.fit) and outcome.family == "gaussian" and self._is_in_population(outcome):
                adjustments.append(["posterior_draws"])
                drawn += self._wanted(index, outcome)
                continue
            self._require_separable(outcome)
            factors = self._factors_to_match(outcome)
            matched = self._matched_sizes(outcome, x, factors)
            needs: dict[Adjustment, bool] = {
                "separate_fits": is_hierarchical(self.fit),
                "matched_trials": bool((matched < self._stratified(factors).counts).any()),
                # Only values on the whole line can take a correction that may have either sign.
                "simulated_bias": scenario is not None
                and outcome.family == "gaussian"
                and scenario.clear.isdisjoint(self._sources(outcome)),
                "withheld": scenario is not None
                and bool(scenario.clear - {*self._sources(outcome)})
                and self._is_unevenly_informed(outcome, x),
            }
            adjustments.append([name for name, is_needed in needs.items() if is_needed])
            if adjustments[-1]:
                # Outcomes share their refits, though they may lack different people and so ask for different sizes.
                sizes[factors] = np.minimum(sizes.get(factors, matched), matched)
                refitted.setdefault(factors, []).extend(self._wanted(index, outcome, needs["simulated_bias"]))
        units = replacements.draw_units(self.fit, self._trials, self.parent, drawn) if drawn else []
        for factors, wanted in refitted.items():
            strata = self._stratified(factors)
            shares = sizes[factors] / np.maximum(strata.counts, 1)
            alone = refits.alone(self.fit, self.parent.table("estimates"))
            units += replacements.refit_units(alone, self._trials, wanted, strata.of_trials, shares, scenario)
        return Planned([", ".join(names) or None for names in adjustments], units)

    def _is_unevenly_informed(self, outcome: Outcome, x: Floats) -> bool:
        shares = x @ np.linalg.lstsq(x, self.sheet.equals("status", "prior")[outcome.rows].astype(float))[0]
        return bool(shares.max() > 0.5 and np.ptp(shares) > _UNEVEN)

    def _scenario(self, outcomes: Sequence[Outcome], xs: Sequence[Floats]) -> leakage.Scenario | None:
        """Takes the design between fits from the outcome that has the most of them."""
        keys = [self._texts(outcome, self.key_columns) for outcome in outcomes]
        fullest = int(np.argmax([len(set(of_outcome)) for of_outcome in keys]))
        x, row_of = xs[fullest], {key: row for row, key in enumerate(keys[fullest])}
        is_between = (x == x[[row_of[key] for key in keys[fullest]]]).all(axis=0)
        in_fit = {name for setting in self.fit.model.parameters.values() for name in setting.terms.kinds}
        asked = set(map(cells.folded, outcomes[0].variables))
        factors = {name for name in in_fit - self.model.built_in if self.of_terms or cells.folded(name) in asked}
        transforms = [
            each for setting in self.fit.model.parameters.values() for each in setting.terms.transforms.items()
        ]
        factors |= {name for name, transform in transforms if transform.variable in factors}
        x_by_fit = {key: x[row, is_between] for key, row in row_of.items()}
        return leakage.scenario(self.fit, self.parent.table, x_by_fit, factors)

    @cached_property
    def _trials(self) -> pa.Table:
        return self.parent.table("trials")

    def _texts(self, outcome: Outcome, columns: Sequence[str]) -> list[Key]:
        return tabular.labels(self.sheet.dataset.cells.select(columns).take(outcome.rows))

    def _wanted(self, index: int, outcome: Outcome, is_corrected: bool = False) -> list[Wanted]:
        parameter, columns = parameter_of(self.sheet, outcome.asked_as), [TERM] if self.of_terms else self.factors
        cells_by_row = self._texts(outcome, columns) if columns else [()] * len(outcome.rows)
        names = {cell: name_of(parameter, dict(zip(columns, cell, strict=True))) for cell in set(cells_by_row)}
        each = zip(self._texts(outcome, self.key_columns), cells_by_row, strict=True)
        # Estimates that the prior mostly sets are so skewed that a mean of several cannot stand against a single one.
        is_averaged = bool(self.sheet.equals("status", "prior")[outcome.rows].mean() <= 0.5)
        return [Wanted(key, names[cell], index, row, is_corrected, is_averaged) for row, (key, cell) in enumerate(each)]

    def _sources(self, outcome: Outcome) -> Sequence[str]:
        """Returns the parameter, or those that a derived quantity is made of."""
        parameter = parameter_of(self.sheet, outcome.asked_as)
        return next((derived.of for derived in self.model.derived if derived.name == parameter), (parameter,))

    def _formulas_in_fit(self, outcome: Outcome) -> list[formulas.Formula]:
        return [self.fit.model.parameters[name].terms for name in self._sources(outcome)]

    def _is_in_population(self, outcome: Outcome) -> bool:
        """Picking people by a column that the fit did not know sets them against the rest, as a term would."""
        labels = set(map(cells.folded, [*self.key_columns, *self.factors, "parameter", TERM, "status"]))
        picks = [
            (name,) for name in (*self.spec.select.where, *(self.spec.by or ())) if cells.folded(name) not in labels
        ]
        formula = formulas.parse(self.spec.formula)
        asked = _shapes(formula._replace(terms=(*formula.terms, *picks)))
        in_fit = [] if self.of_terms else [term for each in self._formulas_in_fit(outcome) for term in _shapes(each)]
        return all(any(term <= known for known in in_fit) for term in asked)

    def _require_separable(self, outcome: Outcome) -> None:
        between = set(map(cells.folded, getattr(self.fit.method, "between", None) or ()))
        if self.of_terms and any(between & set(map(cells.folded, f.kinds)) for f in self._formulas_in_fit(outcome)):
            raise InputError(
                f"{outcome.name} is from a formula with differences between people, which nobody's coefficients hold. "
                "Test the fit's estimates instead, or read its table 'population'.",
                at=("data",),
            )

    def _factors_to_match(self, outcome: Outcome) -> tuple[str, ...]:
        """Within one fit, counts matter where a cell has several parameters of its own, which then trade off."""
        uses = Counter(name for setting in self.fit.model.parameters.values() for name in setting.levels)
        candidates = [name for name, count in uses.items() if count > 1 and name not in self.model.built_in]
        if self.of_terms:
            (term,) = self._texts(outcome, [TERM])[0]
            return tuple(name for name in candidates if leakage.variables_of(f":{term}", [name]))
        return tuple(name for name in candidates if cells.folded(name) in map(cells.folded, outcome.variables))

    def _stratified(self, factors: tuple[str, ...]) -> _Strata:
        if factors not in self._strata:
            present = self._trials.column_names
            names = [*self.key_columns, *(stored_name(name, present) for name in factors)]
            table = pa.table([self._trials[name].cast(pa.string()).fill_null("") for name in names], names)
            encoded = [column.combine_chunks().dictionary_encode() for column in table.columns]
            labels = [Labels(column.dictionary.to_pylist(), column.indices.to_numpy()) for column in encoded]
            of_trials, firsts = number_fits(labels, np.ones(len(table), dtype=bool))
            counts = np.bincount(of_trials, scored(from_table(self._trials.select({"rt", "scored"} & set(present)))))
            numbers = {key: k for k, key in enumerate(tabular.labels(table.take(firsts))) if counts[k]}
            self._strata[factors] = _Strata(numbers, counts.astype(float), of_trials)
        return self._strata[factors]

    def _matched_sizes(self, outcome: Outcome, x: Floats, factors: tuple[str, ...]) -> Floats:
        """Returns the number of trials that a subset takes of each stratum."""
        strata = self._stratified(factors)
        keys = self._texts(outcome, [*self.key_columns, *(() if self.of_terms else factors)])
        # A coefficient sets all of a fit's strata against each other.
        compared = sorted({key[len(self.key_columns) :] for key in strata.numbers}) if self.of_terms else [()]
        numbers = np.array([[strata.numbers.get(key + levels, -1) for levels in compared] for key in keys])
        known, sizes = numbers >= 0, strata.counts.copy()
        matched = matching.sizes(x, np.where(known, strata.counts[numbers], np.nan), len(np.unique(outcome.people)))
        np.minimum.at(sizes, numbers[known], np.rint(matched[known]))
        return sizes
