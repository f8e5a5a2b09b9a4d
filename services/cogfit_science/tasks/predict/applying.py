"""Brings new people's features and confounds into the form in which a model learned from them."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogfit_science.brain import tangent
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.people import covariates, ids
from cogfit_science.people.roster import Roster
from cogfit_science.people.table import People
from cogfit_science.regression.terms import Term, Values
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.predict.spec import PredictSpec
from cogfit_science.tasks.protocol import Inputs, Result
from cogfit_science.tasks.regress.features import FeatureTable, fingerprints
from cogfit_science.tasks.regress.stored import notes_of


class NewFeatures:
    def __init__(self, table: FeatureTable, parent: Result) -> None:
        self._table, self._parent, self._notes = table, parent, notes_of(parent.table("weights"))
        learned = self._notes["recipe"]
        self.warnings = _compare(learned, table.layout and table.layout.recipe)
        self._is_tangent = bool(learned and learned["kind"] == "tangent")
        if self._is_tangent:
            if not table.is_tangent:
                message = "The model learned in tangent space, so give the edges of a connectome of the kind 'tangent'."
                raise InputError(message, at=("features", "data"))
            reference = parent.table("reference")
            correlations = table.values(_align(reference, table.names), unembedded=True)
            self._embedded = tangent.embed(correlations, reference["correlation"].to_numpy())
            self._names = reference["feature"].to_pylist()

    def weighted(self, weights: pa.Table) -> Floats:
        if self._is_tangent:
            values = self._embedded[:, _align(weights, self._names)]
        else:
            values = self._table.values(_align(weights, self._table.names))
        sums: Floats = values @ weights["weight"].to_numpy()
        return sums

    def familiar(self, *, by_id: bool) -> Flags:
        """Mark the people whom the model was fitted to: by their very features, or by their ids."""
        table, printed = self._table, self._notes.get("fingerprints")
        is_familiar, place = np.zeros(len(table.ids), dtype=bool), {name: k for k, name in enumerate(table.names)}
        if printed and set(printed["features"]) <= set(place):
            columns = np.array([place[name] for name in printed["features"]])
            hashes = fingerprints(table.values(columns, unembedded=self._is_tangent).T)
            is_familiar |= np.isin(hashes, printed["hashes"])
        # Without a column of ids, a person's id is only their row's number.
        if by_id and table.people.id and self._parent.spec["features"].get("id"):
            is_familiar |= (
                ids.match(table.ids, self._parent.table("predictions")["participant"].unique().to_pylist()) >= 0
            )
        return is_familiar


def _compare(learned: dict[str, Any] | None, given: dict[str, Any] | None) -> list[str]:
    """Weights mean nothing on edges of another kind."""
    if not (learned and given):
        return []
    for key in ("kind", "fisher_z"):
        if learned[key] != given[key] and "matrix" not in (learned["kind"], given["kind"]):
            message = (
                f"The model learned from edges with {key} {quoted(learned[key])}, but these have {quoted(given[key])}."
            )
            raise InputError(message, at=("features", "data"))
    differences = {
        "kind": learned["kind"] != given["kind"],
        "shrinkage": learned["shrinkage"] != given["shrinkage"],
        "the regions partialled out": learned["kind"] == "partial" and learned["regions"] != given["regions"],
    }
    if unlike := [name for name, differs in differences.items() if differs]:
        return [
            f"These edges differ from those that the model learned from in {' and '.join(unlike)}, "
            "which biases the predictions."
        ]
    return []


def _align(wanted: pa.Table, names: list[str]) -> Ints:
    """Return each wanted feature's column, by name. An edge may have its regions in either order."""
    place, features = {name: k for k, name in enumerate(names)}, wanted["feature"].to_pylist()
    columns = np.array([place.get(name, -1) for name in features], dtype=np.int64)
    if "region_1" in wanted.column_names:
        turned = wanted.select(["region_1", "region_2"]).filter(columns < 0).to_pylist()
        columns[columns < 0] = [place.get(f"{row['region_2']}-{row['region_1']}", -1) for row in turned]
    if absent := [features[k] for k in np.flatnonzero(columns < 0)]:
        message = f"{len(absent):,} of the model's {len(wanted):,} features are not here: {listed(absent, 10)}."
        raise InputError(message, at=("features", "data"))
    return columns


def terms_of(confounds: pa.Table) -> list[Term]:
    return [Term(**row) for row in confounds.drop_columns("weight").to_pylist()]


def read_confounds(spec: PredictSpec, inputs: Inputs, terms: list[Term], features: People, roster: Roster) -> Values:
    """Read each confound as the model did, and leave out whoever lacks one."""
    names, sources = list(dict.fromkeys(term.confound for term in terms)), spec.sources()
    given, field = (spec.covariates, "covariates") if spec.covariates else (spec.outcome, "outcome")
    if given is None:
        raise InputError(f"The model had the confounds {listed(names)}. Give a table of them.", at=("covariates",))
    table, values = People(inputs.datasets[f"{field}/data"], given, field), dict[str, NDArray[Any]]()
    places = roster.join(features, table, sources["features/data"] == sources[f"{field}/data"])
    for name in names:
        shares = {term.level: term.share for term in terms if term.confound == name}
        coding = "numeric" if None in shares else "factor"
        values[name] = column = covariates.read_confound(table, table.column(name, "data"), coding)[places]
        roster.drop(covariates.is_missing(column), f"{name} is missing")
        if coding == "factor" and (is_new := np.array([level not in shares for level in column]) & roster.kept).any():
            if None in shares.values():  # The first release stored no shares.
                roster.drop(is_new, f"{name} has a level that the model never met")
            else:
                roster.warnings.append(
                    f"{is_new.sum():,} people have a level of {name} that the model never met "
                    f"({listed(sorted(set(column[is_new])), 5)}), and get the average of the others' effects."
                )
    roster.warnings += table.sheet.warnings
    return values
