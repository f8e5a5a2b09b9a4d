"""The arrays that pass between the rounds of a hierarchical fit, in the symbols of `kernel`."""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints


class Reparameterisation(NamedTuple):
    """Each array is by person."""

    curvatures: Floats
    """C, where the log-likelihood is about h'v - v'C v / 2."""
    linear: Floats
    """h."""
    bends: Floats
    """These take v to u, as the module `bends` describes."""


class ItemGeometry(NamedTuple):
    """The symbols are those of `item_geometry`."""

    curvatures: Floats
    """C, by item."""
    linear: Floats
    """h, by item."""
    centres: Floats
    """These and the scales are by term."""
    scales: Floats


NO_ITEMS = ItemGeometry(*np.zeros((4, 0)))


class Geometry(NamedTuple):
    reparameterisation: Reparameterisation
    centre: Floats
    axes: Floats
    """The population's coordinates are `centre + axes @ q`, for a q that is nearly standard normal."""
    items: ItemGeometry
    condensed: Flags
    """Whose likelihood is condensed, as far as `fidelity` allows."""
    moves: Ints
    """How many moves each person makes in a sweep."""


class Point(NamedTuple):
    """A possible point, in terms that do not depend on the geometry."""

    shared: Floats
    us: Floats
    items: Floats
    """The items' effects, and then their SDs. The other fields include what they have absorbed of those."""


class Visits(NamedTuple):
    """Where a chain has been. Each array is by step."""

    shared: Floats
    us: Floats
    items: Floats
    roots: Floats
    d_logliks: Floats

    def point(self, steps: int | Ints) -> Point:
        return Point(self.shared[steps], self.us[steps], self.items[steps])


class Tuning(NamedTuple):
    """What chains need to start."""

    geometry: Geometry
    sizes: Floats
    """The step sizes, by chain. Each person's come before the population's, and any of the items' is last."""
    starts: Point
    """Its arrays are by chain."""
    steps: int
    """How many steps to take for each draw."""


class Draws(NamedTuple):
    """Each array is by draw or, once the chains are stacked, by chain and draw."""

    shared: Floats
    """The population's coordinates, of which the means come first."""
    us: Floats
    items: Floats
    root: Floats
    diverging: Flags
    n_steps: Ints
    step_size: Floats
    logp: Floats


class Attempt(NamedTuple):
    """The draws of all the chains, with the coordinates that their `logp` is in."""

    geometry: Geometry
    chains: Draws


class Sampled(NamedTuple):
    draws: Draws
    sizes: Floats
