"""Joins a job's features, outcomes and covariates into the sample that it learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogfit_science.brain import atlas, edges
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.people import covariates, gaps
from cogfit_science.people.roster import Roster
from cogfit_science.people.table import People
from cogfit_science.regression import terms
from cogfit_science.regression.confounds import adjusted
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.protocol import Inputs, Result, Tables
from cogfit_science.tasks.regress import ceiling, outcomes
from cogfit_science.tasks.regress.features import FeatureTable, recognition
from cogfit_science.tasks.regress.outcomes import Measured
from cogfit_science.tasks.regress.spec import Covariates, PredictionSpec
from cogfit_science.tasks.regress.study import Study, Target

LEAST_PEOPLE = 10


@dataclass(frozen=True)
class Sample:
    spec: PredictionSpec
    study: Study
    features: Floats
    """Each feature is a row."""
    roster: Roster
    refits: list[Tables]
    """These units give the ceiling on r."""


@dataclass(frozen=True)
class _Beside:
    """The covariates of each of the features' people."""

    spec: Covariates
    confounds: dict[str, NDArray[Any]]
    families: NDArray[np.object_]
    sites: NDArray[np.object_] | None


def gather(spec: PredictionSpec, inputs: Inputs) -> Sample:
    given, sources = spec.covariates or Covariates(), spec.sources()
    confounds = [covariates.split_coding(confound)[0] for confound in given.confounds]
    others = [*confounds, given.family or "", given.site or "", *spec.outcome.names * bool(spec.outcome.column)]
    table = FeatureTable(inputs.datasets["features/data"], spec.features, others)
    roster = Roster(table.ids, [], [])
    same_table = sources["features/data"] == sources["outcome/data"]
    measured = outcomes.read(spec.outcome, inputs, table.people, roster, same_table)
    beside = _read_covariates(spec, inputs, table, measured[0], roster)
    values, names = _complete_features(table, roster)
    # People are in the order of their ids, so that no file's order can change a result.
    rows = np.array(sorted(np.flatnonzero(roster.kept), key=table.ids.__getitem__), dtype=np.int64)
    if len(rows) < LEAST_PEOPLE or not names:
        counts = f"{len(rows)} people and {len(names):,} features are left, but it takes {LEAST_PEOPLE} and 1."
        raise InputError(" ".join([counts, *roster.warnings]), at=("features",))

    kept = {name: column[rows] for name, column in beside.confounds.items()}
    if (count := terms.fewest(kept)) > len(rows) / 4:
        message = f"The confounds make {count} terms, and {len(rows)} people allow {len(rows) // 4}."
        raise InputError(message, at=("covariates", "confounds"))
    cautions = list(dict.fromkeys(caution for outcome in measured for caution in outcome.cautions))
    read = (table.people, *(outcome.table for outcome in measured))
    roster.warnings[:0] = [text for side in read for text in side.sheet.warnings] + cautions
    sites = None if beside.sites is None else covariates.numbered(beside.sites[rows])
    families = covariates.numbered(beside.families[rows], sites)
    if parted := families.max() - covariates.numbered(beside.families[rows]).max():
        roster.warnings.append(f"{parted:,} families' names recur at another site, and count there as other families.")
    fit = _fit_behind(spec, inputs)
    targets, scores = _targets(fit, measured, rows, terms.coded(kept, len(rows)), roster)
    try:
        refits = ceiling.plan(spec.seed, fit, measured, rows) if fit and spec.outcome.ceiling else []
    except InputError as error:
        refits = []
        roster.warnings.append(f"There is no ceiling on r. {error}")
    regions, ends = _locate_edges(spec, inputs, table, names)
    features = np.ascontiguousarray(values.T[:, rows])
    study = Study(
        ids=[table.ids[row] for row in rows],
        names=pa.array(names),
        targets=targets,
        outcomes=scores,
        confounds=kept,
        families=families,
        site=beside.spec.site,
        regions=regions,
        ends=ends,
        notes={
            "recipe": table.layout and table.layout.recipe,
            "cautions": cautions,
            "has_families": bool(families.max() + 1 < len(rows)),
            "fingerprints": recognition(names, features),
        },
    )
    resolved = {
        "features": spec.features.model_copy(update={"id": table.people.id}),
        "outcome": spec.outcome.model_copy(update={"id": measured[0].table.id}),
        "covariates": beside.spec if spec.covariates or beside.spec.family else None,
    }
    return Sample(spec.model_copy(update=resolved), study, features, roster, refits)


def _fit_behind(spec: PredictionSpec, inputs: Inputs) -> Result | None:
    """Return the fit whose parameters are to be predicted out of sample, if there is one."""
    job = inputs.jobs.get("outcome/data")
    return job if spec.outcome.parameter and job and job.spec["task"] == "fit" and spec.outer_folds != 0 else None


def _read_covariates(
    spec: PredictionSpec, inputs: Inputs, features: FeatureTable, outcome: Measured, roster: Roster
) -> _Beside:
    given, sources = spec.covariates or Covariates(), spec.sources()
    tables = [(outcome.table, outcome.places), (features.people, np.arange(len(features.ids)))]
    if given.confounds or given.family or given.site or given.data:
        inherited = {"id": given.id or outcome.table.id, "where": spec.outcome.where | given.where}
        field = "covariates/data" if given.data else "outcome/data"
        table = People(inputs.datasets[field], given.model_copy(update={} if given.data else inherited), "covariates")
        for k, confound in enumerate(given.confounds):  # A wrong name is a likelier cause than a wrong id.
            table.column(covariates.split_coding(confound)[0], "confounds", k)
        tables.insert(0, (table, roster.join(features.people, table, sources["features/data"] == sources[field])))

    (table, places), confounds = tables[0], {}
    for confound in given.confounds:
        name, coding = covariates.split_coding(confound)
        confounds[name] = covariates.read_confound(table, table.column(name), coding)[places]
    if given.site:
        column = table.column(given.site, "site")
        confounds = {name: values for name, values in confounds.items() if table.column(name) != column}
        confounds[given.site] = table.labels(column)[places]
    for name, values in confounds.items():
        roster.drop(covariates.is_missing(values), f"{name} is missing")
    roster.warnings += table.sheet.warnings * (table is not outcome.table)

    families = np.full(len(features.ids), None)
    if given.family:
        families = table.labels(table.column(given.family, "family"))[places]
    elif given.family is None and (relatives := _find_families(tables)):
        column, families, is_beside = relatives
        roster.warnings.append(
            f"{quoted(column)} was taken to name families, whose members share a fold and are permuted together. "
            "If it does not, set 'covariates.family' to false."
        )
        given = given.model_copy(update={"family": column} if is_beside and not spec.outcome.parameter else {})
    return _Beside(given, confounds, families, confounds[given.site] if given.site else None)


def _find_families(tables: list[tuple[People, Ints]]) -> tuple[str, NDArray[np.object_], bool] | None:
    """Return the first column in which some people are related, its labels, and whether the covariates have it."""
    for table, places in tables:
        for column in covariates.family_columns(table):
            labels = table.labels(column)[places]
            labels[places < 0] = None
            if covariates.numbered(labels).max() + 1 < len(labels):
                return column, labels, table is tables[0][0]
    return None


def _complete_features(table: FeatureTable, roster: Roster) -> tuple[Floats, list[str]]:
    """Return the features that few people lack, and leave out those people."""
    values = table.values(unembedded=table.is_tangent)
    whole, present = gaps.complete(np.isnan(values)[roster.kept])
    if not present.all():
        lacking = [table.names[k] for k in np.flatnonzero(~present)]
        roster.excluded += [{"feature": name, "reason": "over 10% of the people lack it"} for name in lacking]
        roster.warnings.append(f"{len(lacking):,} features left out ({listed(lacking, 5)}). {gaps.RULE}")
    roster.drop(np.isin(np.arange(len(values)), np.flatnonzero(roster.kept)[~whole]), "a feature is missing")
    if present.all():
        return values, table.names
    return values[:, present], [table.names[k] for k in np.flatnonzero(present)]


def _targets(
    fit: Result | None, measured: list[Measured], rows: Ints, confounds: Floats, roster: Roster
) -> tuple[list[Target], Floats]:
    """Return what each outcome is, and a row of its values. Baselines come last."""

    def varies(values: Floats) -> bool:
        return bool(np.ptp(adjusted(values, confounds)) > 1e-10 * np.abs(values).max())

    targets, scores = [], []
    for outcome in measured:
        classes, values = outcomes.classes_of(outcome, rows), outcome.values[rows]
        scores.append((values == values.max()).astype(float) if classes else values)
        targets.append(Target(outcome.name, classes, float(scores[-1].mean())))
        if not varies(scores[-1]):
            which, after = f" {quoted(outcome.name)}" * (len(measured) > 1), ", once the confounds are regressed out"
            raise InputError(
                f"The outcome{which} is the same for everyone{after * bool(confounds.size)}, "
                "so there is nothing to predict.",
                at=("outcome",),
            )
    if fit:
        for name, values in outcomes.behaviour(fit, measured, rows).items():
            if np.isfinite(values).all() and varies(values):
                targets.append(Target(name, None, float(values.mean()), is_baseline=True))
                scores.append(values)
            else:
                roster.warnings.append(f"{name} is no baseline, since someone lacks it or it never varies.")
    return targets, np.array(scores)


def _locate_edges(
    spec: PredictionSpec, inputs: Inputs, table: FeatureTable, names: list[str]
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
