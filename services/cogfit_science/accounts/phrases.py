"""The sentences and summaries that several accounts share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.models import AnyModel
from cogfit_science.models.parameters import Setting
from cogfit_science.references import cite


def joined(items: Iterable[object]) -> str:
    *others, last = list(map(str, items)) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def distribution(given: Any) -> str:
    """A prior, or how a value varies between people."""
    if isinstance(given, int | float):
        return f"= {given:g}"
    family, numbers = next(iter(given.model_dump(exclude={"bounds"}).items()))
    return f"~ {family}({numbers[0]:g}, {numbers[1]:g})"


def model(spec: AnyModel, *, priors: bool = True) -> str:
    built, settings = spec.build(), spec.parameters
    summary = built.summary.rstrip(".")
    summary = summary if summary[1].isupper() else summary[0].lower() + summary[1:]
    text = f"The model was {summary} {cite(*built.references)}"
    options = [
        f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in spec.model_dump(exclude={"name", "parameters", "responses"}).items()
    ]
    text += f", with the settings {joined(options)}." if options else "."
    if free := [_free(name, own, priors) for name, own in settings.items() if own.bounds]:
        text += f" Its free parameters were {joined(free)}."
    if fixed := [
        f"{name} = {own.fixed:g}" + " in the reference cell" * own.varies
        for name, own in settings.items()
        if own.fixed is not None
    ]:
        text += f" It fixed {joined(fixed)}."
    return text


def _free(name: str, setting: Setting, priors: bool) -> str:
    details = [f"formula {setting.formula}"] * setting.varies
    details += [f"prior {distribution(setting.prior)[2:]}"] if priors and setting.prior else []
    return f"{name} ({'; '.join(details)})" if details else name


def exclusions(excluded: pa.Table) -> str:
    tallies = pc.value_counts(excluded["reason"]).to_pylist()
    reasons = joined(f"{tally['counts']:,} ({tally['values']})" for tally in tallies[:12])
    return f" The rows left out were {reasons}." if tallies else ""


def spread(values: pa.ChunkedArray) -> dict[str, float | None]:
    known = values.drop_null().to_numpy().astype(float)
    quartiles = np.quantile(known, [0.5, 0.25, 0.75]).tolist() if len(known) else [None] * 3
    return dict(zip(("median", "25%", "75%"), quartiles, strict=True)) | {"n": len(known)}


def by_column(table: pa.Table) -> pa.Table:
    names = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    return pa.Table.from_pylist([{"quantity": name} | spread(table[name]) for name in names])
