"""Posterior draws as a netCDF file, laid out as ArviZ expects."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

FILE = "draws.nc"


def write(posterior: Mapping[str, Any], coordinates: Mapping[str, list[str]], stats: Mapping[str, Any]) -> bytes:
    """A variable of the `posterior` is the names of its dimensions after chain and draw, and its array."""
    import xarray as xr

    lead, shape = ("chain", "draw"), next(iter(stats.values())).shape
    places = dict(zip(lead, map(range, shape), strict=True))
    groups = {
        "posterior": xr.Dataset(
            {k: ((*lead, *dims), own) for k, (dims, own) in posterior.items()}, {**places, **coordinates}
        ),
        "sample_stats": xr.Dataset({name: (lead, own) for name, own in stats.items()}, places),
    }
    return bytes(xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf"))


def read(content: bytes) -> "xr.Dataset":
    import xarray as xr

    return xr.load_dataset(io.BytesIO(content), group="posterior", engine="h5netcdf")


def individuals(content: bytes, most: int) -> tuple[list[str], dict[str, Any]]:
    """The terms' names, and each participant's values in up to `most` draws, spread evenly over the chains."""
    found = read(content)["individual"]
    values = found.values.reshape(-1, *found.shape[2:])
    values = values[:: -(-len(values) // most)].swapaxes(0, 1)
    return found["own_term"].values.tolist(), dict(zip(found["participant"].values.tolist(), values, strict=True))
