"""The arrays that pass between the rounds of a hierarchical fit, in the symbols of `kernel`."""

from typing import NamedTuple

from cogfit_science.numerics.arrays import Flags, Floats, Ints


class Reparameterisation(NamedTuple):
    """Each array is by person."""

    curvatures: Floats
    """C, where the log-likelihood is about h'v - v'C v / 2."""
    linear: Floats
    """h."""
    warps: Floats
    """These and the `bends` take v to u, as the module `reparameterisation` describes."""
    bends: Floats


class Geometry(NamedTuple):
    reparameterisation: Reparameterisation
    centre: Floats
    axes: Floats
    """The population's coordinates are `centre + axes @ q`, for a q that is nearly standard normal."""


class Located(NamedTuple):
    geometry: Geometry
    start: Floats
    """A point that is known to be possible."""


class Draws(NamedTuple):
    """Each array is by draw or, once the chains are stacked, by chain and draw."""

    means: Floats
    us: Floats
    root: Floats
    diverging: Flags
    energy: Floats
    n_steps: Ints
    step_size: Floats
    logp: Floats


class Sampled(NamedTuple):
    draws: Draws
    last: Floats
    """The point from which the chain can go on."""
