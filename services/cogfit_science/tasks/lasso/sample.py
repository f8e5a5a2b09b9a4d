"""Joins a `lasso` job's features, outcome and covariates into the sample that it learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogfit_science.brain import atlas, edges
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.people import gaps
from cogfit_science.people.roster import Roster
from cogfit_science.people.table import People
from cogfit_science.regression.confounds import adjusted
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.tasks.fit import caveats
from cogfit_science.tasks.lasso.features import FeatureTable
from cogfit_science.tasks.lasso.spec import Covariates, LassoSpec
from cogfit_science.tasks.protocol import Inputs

LEAST_PEOPLE = 10
TERMS = pa.schema({"confound": pa.string(), "level": pa.string()})


@dataclass(frozen=True)
class Sample:
    """People are in the order of their ids, so that no file's order can change a result."""

    spec: LassoSpec
    ids: list[str]
    names: list[str]
    features: Floats
    """Each feature is a row."""
    outcome: Floats
    confounds: Floats
    terms: pa.Table
    """Each column of `confounds` has a row here, with its name and level."""
    families: Ints
    regions: pa.Table | None
    ends: Ints | None
    notes: dict[str, Any]
    """These are stored with the weights, for `predict`."""
    roster: Roster


def gather(spec: LassoSpec, inputs: Inputs) -> Sample:
    covariates, sources = spec.covariates or Covariates(), spec.sources()
    others = [*covariates.confounds, *filter(None, [spec.outcome.column, covariates.family])]
    table = FeatureTable(inputs.datasets["features/data"], spec.features, others)
    roster = Roster(table.ids, [], [])

    outcomes = People(inputs.datasets["outcome/data"], spec.outcome, "outcome")
    column, cautions = _outcome_column(spec, inputs, outcomes)
    places = roster.join(table.people, outcomes, sources["features/data"] == sources["outcome/data"])
    outcome = outcomes.numbers([column])[places, 0]
    roster.drop(np.isnan(outcome), "the outcome is missing")

    field = "covariates/data" if covariates.data else "outcome/data"
    if not covariates.data:
        shared = {"id": covariates.id or outcomes.id, "where": spec.outcome.where | covariates.where}
        covariates = covariates.model_copy(update=shared)
    beside = People(inputs.datasets[field], covariates, "covariates")
    named = {name: beside.column(name, "confounds", k) for k, name in enumerate(covariates.confounds)}
    family = covariates.family and beside.column(covariates.family, "family")
    places = (
        roster.join(table.people, beside, sources["features/data"] == sources[field]) if named or family else places
    )
    columns = {name: _confound(beside, column)[places] for name, column in named.items()}
    for name, values in columns.items():
        roster.drop(np.isnan(values) if values.dtype == float else ~values.astype(bool), f"{name} is missing")
    relatives = beside.labels(family)[places] if family else np.full(len(places), None)

    values = table.values()
    whole, present = gaps.complete(np.isnan(values)[roster.kept])
    if not present.all():
        lacking = [table.names[k] for k in np.flatnonzero(~present)]
        roster.excluded += [{"feature": name, "reason": "over 10% of the people lack it"} for name in lacking]
        roster.warnings.append(f"{len(lacking):,} features left out ({listed(lacking, 5)}). {gaps.RULE}")
    roster.drop(np.isin(np.arange(len(values)), np.flatnonzero(roster.kept)[~whole]), "a feature is missing")
    rows = np.array(sorted(np.flatnonzero(roster.kept), key=table.ids.__getitem__), dtype=np.int64)
    if len(rows) < LEAST_PEOPLE or not present.any():
        counts = f"{len(rows)} people and {present.sum():,} features are left, but it takes {LEAST_PEOPLE} and 1."
        raise InputError(" ".join([counts, *roster.warnings]), at=("features",))

    confounds, terms = _coded({name: values[rows] for name, values in columns.items()}, len(rows))
    if np.ptp(adjusted(outcome[rows], confounds)) <= 1e-10 * np.abs(outcome[rows]).max():
        after = ", once the confounds are regressed out" * bool(terms)
        raise InputError(
            f"The outcome is the same for everyone{after}, so there is nothing to predict.", at=("outcome",)
        )
    # Someone with no family named has no relatives here.
    keys = [f"={family}" if family else f"#{row}" for row, family in zip(rows, relatives[rows], strict=True)]
    numbers: dict[str, int] = {}
    names = table.names if present.all() else [table.names[k] for k in np.flatnonzero(present)]
    regions, ends = _locate_edges(spec, inputs, table, names)
    roster.warnings[:0] = [text for side in (table.people, outcomes, beside) for text in side.sheet.warnings] + cautions
    if spec.outcome.parameter:
        roster.warnings += caveats.on_prior(outcomes.sheet, spec.outcome.parameter)
    resolved = {
        "features": spec.features.model_copy(update={"id": table.people.id}),
        "outcome": spec.outcome.model_copy(update={"id": outcomes.id}),
    }
    notes = {"outcome": spec.outcome.parameter or column, "recipe": table.layout and table.layout.recipe}
    return Sample(
        spec=spec.model_copy(update=resolved),
        ids=[table.ids[row] for row in rows],
        names=names,
        features=np.ascontiguousarray((values if present.all() else values[:, present]).T[:, rows]),
        outcome=outcome[rows],
        confounds=confounds,
        terms=terms,
        families=np.array([numbers.setdefault(key, len(numbers)) for key in keys]),
        regions=regions,
        ends=ends,
        notes=notes | {"cautions": cautions},
        roster=roster,
    )


def _outcome_column(spec: LassoSpec, inputs: Inputs, table: People) -> tuple[str, list[str]]:
    """Return the outcome's column and any cautions. For a parameter, this also keeps only that parameter's rows."""
    if spec.outcome.column:
        return table.column(spec.outcome.column, "column"), []
    sheet, name, at = table.sheet, str(spec.outcome.parameter), ("outcome", "parameter")
    if not caveats.holds_estimates(sheet):
        raise InputError(
            "A parameter is read from a fit's estimates. For this table, give the outcome's column.", at=at
        )
    if name not in (known := sheet.labels("parameter").levels):
        raise InputError(f"The estimates have no parameter {quoted(name)}. {choices(name, known)}", at=at)
    sheet.exclude(~sheet.equals("parameter", name), "another parameter", asked=True)
    return "estimate", caveats.on_anchor(inputs.jobs.get("outcome/data"), name)


def _confound(table: People, column: str) -> NDArray[Any]:
    """Read a column as numbers if most of it is, and otherwise as the labels of a factor."""
    texts = table.labels(column)
    return table.numbers([column])[:, 0] if cells.mostly_numeric(list(filter(None, texts))) else texts


def _coded(columns: dict[str, NDArray[Any]], people: int) -> tuple[Floats, pa.Table]:
    """A factor has a column for every level. The regression needs no baseline, and `predict` must know them all."""
    coded, terms = [], []
    for name, values in columns.items():
        for level in [None] if values.dtype == float else sorted(set(values)):
            coded.append(values if level is None else values == level)
            terms.append({"confound": name, "level": level})
    if len(terms) > people / 4:
        message = f"The confounds make {len(terms)} terms, and {people} people allow {people // 4}."
        raise InputError(message, at=("covariates", "confounds"))
    return np.array(coded, dtype=float).reshape(-1, people).T, pa.Table.from_pylist(terms, TERMS)


def _locate_edges(
    spec: LassoSpec, inputs: Inputs, table: FeatureTable, names: list[str]
) -> tuple[pa.Table | None, Ints | None]:
    """If the features are edges, return the regions and each feature's two ends."""
    regions = atlas.chosen(spec.atlas, inputs.datasets.get("atlas"))
    if regions is None and table.layout:
        return table.layout.regions, edges.ends(len(table.layout.regions))
    parsed = edges.parse(names, regions)
    if regions is not None and not parsed:
        strange = next(name for name in names if not edges.parse([name], regions))
        example = edges.names(regions[:2])
        raise InputError(
            f"The feature {quoted(strange)} is no edge of the atlas, such as {listed(example)}.", at=("atlas",)
        )
    return parsed or (None, None)
