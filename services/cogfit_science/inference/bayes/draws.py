"""Posterior draws as a netCDF file, laid out as ArviZ expects.

Besides ArviZ's groups it has the sampler's `geometry`, whose size does not grow with the number of draws.
"""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

from cogfit_science.inference.bayes.records import NO_ITEMS, Draws, Geometry, ItemGeometry, Reparameterisation
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FILE = "draws.nc"

_LEADING = ("chain", "draw")
_DIMENSIONS = {
    "mean": ("term",),
    "sd": ("varying",),
    "correlation": ("varying", "other"),
    "individual": ("participant", "own_term"),
    "item_effect": ("item",),
    "item_sd": ("item_term",),
}
_GEOMETRY = {
    "curvatures": ("participant", "varying", "other"),
    "linear": ("participant", "varying"),
    "bends": ("participant", "bend_row", "varying"),
    "centre": ("coordinate",),
    "axes": ("coordinate", "axis"),
    "condensed": ("participant",),
    "moves": ("participant",),
}
_WHOLE = "centre", "axes", "condensed", "moves"
_ITEM_GEOMETRY = {
    "item_curvatures": ("item",),
    "item_linear": ("item",),
    "item_centres": ("item_term",),
    "item_scales": ("item_term",),
}


def write(posterior: Mapping[str, Floats], labels: Mapping[str, list[str]], chains: Draws, geometry: Geometry) -> bytes:
    """Takes the draws of each variable, and the labels along each of their dimensions."""
    import xarray as xr

    places = dict(zip(_LEADING, map(range, chains.logp.shape), strict=True))
    stats = {name: getattr(chains, name) for name in ("diverging", "n_steps", "step_size")}
    arrays = geometry.reparameterisation._asdict() | {name: getattr(geometry, name) for name in _WHOLE}
    arrays |= {name: values for name, values in zip(_ITEM_GEOMETRY, geometry.items, strict=True) if len(values)}
    variables = {name: (_LEADING + _DIMENSIONS[name], values) for name, values in posterior.items()}
    groups = {
        "posterior": xr.Dataset(variables, {**places, **labels}),
        "sample_stats": xr.Dataset({k: (_LEADING, v) for k, v in (stats | {"lp": chains.logp}).items()}, places),
        "geometry": xr.Dataset({name: ((_GEOMETRY | _ITEM_GEOMETRY)[name], values) for name, values in arrays.items()}),
    }
    return bytes(xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf"))


def read(content: bytes, group: str = "posterior") -> xr.Dataset:
    import xarray as xr

    return xr.load_dataset(io.BytesIO(content), group=group, engine="h5netcdf")


def geometry(content: bytes) -> Geometry:
    try:
        stored = read(content, "geometry")
    except OSError:
        stored = None
    if stored is None or stored.keys() - _ITEM_GEOMETRY.keys() != _GEOMETRY.keys():
        raise InputError("This fit was made by a version that kept too little for its evidence. Fit again.")
    maps = Reparameterisation(*(stored[name].values for name in Reparameterisation._fields))
    items = ItemGeometry(*(stored[name].values for name in _ITEM_GEOMETRY)) if "item" in stored.dims else NO_ITEMS
    return Geometry(maps, items=items, **{name: stored[name].values for name in _WHOLE})


def individuals(content: bytes, most: int) -> tuple[list[str], dict[str, Floats]]:
    """Returns the terms' names, and each participant's values in up to `most` draws, taken evenly from the chains."""
    individual = read(content)["individual"]
    values = _thinned(individual, most).swapaxes(0, 1)
    participants = individual["participant"].values.tolist()
    return individual["own_term"].values.tolist(), dict(zip(participants, values, strict=True))


def item_effects(posterior: xr.Dataset, most: int) -> dict[str, Floats]:
    """Returns each item's effect by name, in the same draws as `individuals` gives."""
    if "item_effect" not in posterior:
        return {}
    return dict(zip(posterior["item"].values.tolist(), _thinned(posterior["item_effect"], most).T, strict=True))


def _thinned(variable: xr.DataArray, most: int) -> Floats:
    values: Floats = variable.values.reshape(-1, *variable.shape[2:])
    return values[:: -(-len(values) // most)]
