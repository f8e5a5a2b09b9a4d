"""What a fit found, on its parameters' own scales: the typical person's values, and the effects of the formulas."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.model import MATCH, Model
from cogfit_science.design.settings import Settings
from cogfit_science.numerics.links import Link
from cogfit_science.reporting import phrases
from cogfit_science.reporting.columns import described
from cogfit_science.tasks.fit import bayes_factor_text
from cogfit_science.tasks.fit.finished import factor_columns
from cogfit_science.tasks.fitting import glossary
from cogfit_science.tasks.fitting.term_text import (
    KIND_MEANING,
    KINDS,
    Terms,
    cell_in_words,
    effect_in_words,
    link_of,
    natural_effect,
)
from cogfit_science.trials.variables import natural_order

_Row = dict[str, Any]
_MOST_CELLS = 4
_DOUBTS = {
    "prior": "set by the prior",
    "at_bound": "at a bound",
    "unidentified": "not determined",
    "trade_off": "trading off",
    "unconverged": "not converged",
}
_ACROSS_PEOPLE = {
    "n": "How many participants have an estimate",
    "doubts": "How many of their estimates the data alone did not set, and why",
}
_OF_EFFECTS = {"compares": "What the term compares, and whose value it changes", "as": KIND_MEANING}


def summary(estimates: pa.Table, model: Model) -> pa.Table:
    """Gives each free or derived quantity, in each of its cells, a row with its quartiles across participants."""
    factors = factor_columns(estimates)
    rows = [
        _place(cell, factors, model) | _across_people(cell["estimate_list"], cell["status_list"])
        for cell in _grouped(estimates, ["parameter", *factors], model)
    ]
    return described(pa.Table.from_pylist(rows), _ACROSS_PEOPLE)


def population_summary(cells: pa.Table, model: Model) -> pa.Table:
    factors = cells.column_names[: cells.column_names.index("parameter")]
    rows = [
        _place(row, factors, model) | {name: row[name] for name in ("estimate", "lower", "upper", "status")}
        for row in cells.to_pylist()
        if row["status"] != "fixed"
    ]
    return described(pa.Table.from_pylist(rows), {"estimate": "The posterior median"})


def values_in_words(table: pa.Table, model: Model, estimates: pa.Table) -> list[str]:
    """Takes either summary and the estimates that it is of, and writes a line for each free parameter."""
    by_name, parameters = defaultdict[str, list[_Row]](list), {p.name for p in model.parameters}
    for row in table.to_pylist():
        if row["parameter"] in parameters:
            by_name[row["parameter"]].append({"estimate": row.get("median"), "lower": None, "upper": None} | row)
    return [
        f"{glossary.titled(model, name)}: {_values(rows, glossary.unit(model, name))}.{_doubt(estimates, name)}"
        for name, rows in by_name.items()
    ]


def _doubt(estimates: pa.Table, name: str) -> str:
    statuses = estimates.filter((pc.field("parameter") == name) & (pc.field("status") != "fixed"))["status"]
    ((status, count),) = Counter(statuses.to_pylist()).most_common(1)
    is_doubted = status in _DOUBTS and status != "unconverged" and 2 * count > len(statuses)
    return f" Most of its estimates are {_DOUBTS[status]}." if is_doubted else ""


def _values(cells: list[_Row], unit: str) -> str:
    def worded(row: _Row) -> str:
        lower, upper = (row["lower"], row["upper"]) if len(cells) == 1 else (None, None)
        where = f" for {row['applies to']}" if row["applies to"] else ""
        return phrases.with_interval(row["estimate"], lower, upper, unit) + where

    if not (known := [row for row in cells if row["estimate"] is not None]):
        return "not determined by the data"
    if len(known) > _MOST_CELLS:
        lowest, *_, highest = sorted(known, key=lambda row: row["estimate"])
        return f"from {worded(lowest)}, to {worded(highest)}"
    return "; ".join(map(worded, known))


def effects(coefficients: pa.Table, model: Model, settings: Settings) -> pa.Table:
    """Gives each term that is a change a row with its quartiles across participants."""
    by, rows = factor_columns(coefficients), []
    for term in _grouped(coefficients, ["parameter", "term", *by], model):
        name, link = term["parameter"], link_of(model, term["parameter"])
        if not (terms := Terms.of(model, name, settings[name])).is_level(term["term"]):
            values = term["estimate_list"]
            where = f", in the fits of {cell_in_words({factor: term[factor] for factor in by}, False)}" * bool(by)
            words = terms.in_words(term["term"]) + where
            row = {"parameter": name, "term": term["term"], "compares": words, "as": KINDS[link]}
            row |= _across_people(values, term["status_list"])
            row |= {key: natural_effect(link, row[key]) for key in ("median", "25%", "75%")}
            rows.append(row | {"raised in": sum(value > 0 for value in values if value is not None)})
    raised = {"raised in": "For how many participants the term raises the parameter"}
    return described(pa.Table.from_pylist(rows), _ACROSS_PEOPLE | _OF_EFFECTS | raised)


def population_effects(population: pa.Table, model: Model, settings: Settings) -> pa.Table:
    rows = []
    for term in population.to_pylist():
        if term["natural"] is None:
            name, link = term["parameter"], link_of(model, term["parameter"])
            words = Terms.of(model, name, settings[name]).in_words(term["term"])
            row = {"parameter": name, "term": term["term"], "compares": words, "as": KINDS[link]}
            row |= {key: natural_effect(link, term[key]) for key in ("estimate", "lower", "upper")}
            rows.append(row | {key: term[key] for key in ("bayes_factor", "status") if key in term})
    return described(pa.Table.from_pylist(rows), _OF_EFFECTS | {"estimate": "The posterior median"})


def effects_in_words(table: pa.Table, model: Model) -> list[str]:
    """Takes either table of effects, and writes a line for each. The best supported come first, or the simplest.

    That a race's accumulators differ is no finding, so that term is left to the table.
    """
    lines, given = [], (f"{MATCH}[true]", f"{MATCH}[false]") * (model.accumulators > 1)
    for row in sorted(table.to_pylist(), key=lambda row: (-(row.get("bayes_factor") or 0), row["term"].count(":"))):
        if (value := row.get("estimate", row.get("median"))) is None or row["term"] in given:
            continue
        name = row["parameter"]
        size = effect_in_words(row["as"], value, row.get("lower"), row.get("upper"), glossary.unit(model, name))
        line = f"{glossary.titled(model, name)}, {row['compares']}: {size}."
        if "raised in" in row and row["n"] > 1:
            is_raised = value > (0 if row["as"] == KINDS[Link.IDENTITY] else 1)
            count = row["raised in"] if is_raised else row["n"] - row["raised in"]
            line += f" It goes that way for {count:,} of {row['n']:,} participants."
        if (factor := row.get("bayes_factor")) is not None:
            line += f" The Bayes factor ({bayes_factor_text.number(factor)}) {bayes_factor_text.meaning(factor)}."
        lines.append(line)
    return lines


def doubted_first(estimates: pa.Table) -> pa.Table:
    """Puts first the participants who have most doubts, since a long table is cut short."""
    people = pc.dictionary_encode(estimates["participant"].combine_chunks()).indices.to_numpy()
    is_doubted = pc.is_in(estimates["status"], pa.array(list(_DOUBTS))).to_numpy()
    return estimates.take(np.argsort(-np.bincount(people, is_doubted)[people], kind="stable"))


def _place(row: _Row, factors: Sequence[str], model: Model) -> _Row:
    where = cell_in_words({factor: row[factor] for factor in factors}, model.accumulators > 1)
    return {"parameter": row["parameter"], "applies to": where or None}


def _grouped(estimates: pa.Table, labels: list[str], model: Model) -> list[_Row]:
    """Collects everyone's free estimates and their statuses, in the order of the model's parameters."""
    free, order = estimates.filter(pc.field("status") != "fixed"), model.names
    groups = free.group_by(labels, use_threads=False).aggregate([("estimate", "list"), ("status", "list")]).to_pylist()
    return sorted(
        groups, key=lambda row: (order.index(row["parameter"]), [natural_order(row[k] or "") for k in labels])
    )


def _across_people(values: list[float | None], statuses: list[str]) -> _Row:
    counts = Counter(statuses)
    doubts = ", ".join(f"{counts[status]:,} {words}" for status, words in _DOUBTS.items() if counts[status])
    return phrases.spread(pa.chunked_array([values], pa.float64())) | {"doubts": doubts or None}
