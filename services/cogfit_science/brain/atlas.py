"""Regions, with their networks and MNI coordinates."""

import csv
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import AfterValidator

from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.specs.fields import Data
from cogfit_science.trials.roles import Role, named_like
from cogfit_science.trials.sheet import Sheet

POWER = "power2011"
SCHEMA = pa.schema([("region", pa.string()), ("network", pa.string()), *((axis, pa.float64()) for axis in "xyz")])

# Power et al. (2011), as inclusive ranges of regions. All others are Uncertain.
_POWER_NETWORKS = {
    "Somatomotor hand": [(13, 41), (255, 255)],
    "Somatomotor mouth": [(42, 46)],
    "Cingulo-opercular": [(47, 60)],
    "Auditory": [(61, 73)],
    "Default mode": [(74, 83), (86, 131), (137, 137), (139, 139)],
    "Memory retrieval": [(133, 136), (221, 221)],
    "Ventral attention": [(138, 138), (235, 242)],
    "Visual": [(143, 173)],
    "Fronto-parietal": [(174, 181), (186, 202)],
    "Salience": [(203, 220)],
    "Subcortical": [(222, 234)],
    "Cerebellar": [(243, 246)],
    "Dorsal attention": [(251, 252), (256, 264)],
}

_REGION = Role("region", "", "label name regionname roiname parcel node", last_resort="roi index id number")
_NETWORK = Role("network", "", "networklabel networkname system community")
_AXES = [Role(axis, "", f"mni{axis} {axis}mni", last_resort=ras) for axis, ras in zip("xyz", "ras", strict=True)]


def _is_known(atlas: object) -> object:
    if isinstance(atlas, str) and atlas != POWER and not atlas.startswith("ds_"):
        raise ValueError(f"There is no atlas {quoted(atlas)}. Give {POWER!r}, or the id of an uploaded table.")
    return atlas


AtlasSpec = Annotated[Data, AfterValidator(_is_known)]


@cache
def power2011() -> pa.Table:
    """The coordinates are nilearn's table, read without importing nilearn, which takes seconds."""
    package = find_spec("nilearn")
    assert package
    assert package.origin
    with (Path(package.origin).parent / "datasets/data/power_2011.csv").open() as file:
        _, *rows = csv.reader(file)
    networks = {k: name for name, spans in _POWER_NETWORKS.items() for a, b in spans for k in range(a, b + 1)}
    regions = [(roi, networks.get(int(roi), "Uncertain"), *map(float, xyz)) for roi, *xyz in rows]
    return pa.table(list(zip(*regions, strict=True)), SCHEMA)


def read_atlas(dataset: Dataset) -> pa.Table:
    sheet = Sheet(dataset)
    region, network, *axes = (next(iter(named_like(sheet, role)), None) for role in (_REGION, _NETWORK, *_AXES))
    if region is None:
        message = f"An atlas needs a column named region, label, name or roi; this has {listed(dataset.columns)}."
        raise InputError(message, at=("atlas",))
    names, rows = sheet.labels(region), np.arange(len(sheet.rows))
    sheet.refuse(sheet.equals(region, ""), region, "does not name a region of the atlas.")
    sheet.refuse(names.codes != rows, region, "names a second region of the atlas.")
    networks = sheet.labels(network).texts(rows).to_pylist() if network else [""] * len(rows)
    spellings: dict[str, str | None] = dict.fromkeys(cells.MISSING)
    networks = [spellings.setdefault(cells.folded(name), name) for name in networks]
    places = (pa.array(sheet.numbers(axis) if axis else [None] * len(rows), from_pandas=True) for axis in axes)
    return pa.table([names.levels, networks, *places], SCHEMA)


def bare(names: list[str]) -> pa.Table:
    """Make an atlas of regions of which only the names are known."""
    return pa.Table.from_pylist([{"region": name} for name in names], SCHEMA)


def chosen(name: object, dataset: Dataset | None) -> pa.Table | None:
    """Return the atlas that a spec names. `dataset` is given if that is an uploaded table."""
    return read_atlas(dataset) if dataset else power2011() if name == POWER else None


def networks_named(regions: pa.Table, names: list[str], *at: str) -> list[str]:
    """Check that the atlas has these networks, and return them as it spells them."""
    known = {cells.folded(name): name for name in regions["network"].drop_null().to_pylist()}
    for index, name in enumerate(names):
        if cells.folded(name) not in known:
            advice = choices(name, known.values()) if known else "The regions have no networks; give an atlas that has."
            raise InputError(f"There is no network {quoted(name)}. {advice}", at=(*at, index))
    return list(dict.fromkeys(known[cells.folded(name)] for name in names))
