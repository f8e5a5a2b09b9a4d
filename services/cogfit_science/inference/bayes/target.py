"""The posterior in the sampler's coordinates q. Its integral is the evidence."""

import numpy as np

from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.item_geometry import ItemCoordinates
from cogfit_science.inference.bayes.posterior import Position, Posterior
from cogfit_science.inference.bayes.records import Geometry, Point
from cogfit_science.numerics.arrays import Floats


class Target:
    """A q has the population's whitened coordinates, then any of the items', and then each person's z."""

    def __init__(self, posterior: Posterior, geometry: Geometry) -> None:
        self.posterior, self.geometry, self.maps = posterior, geometry, geometry.reparameterisation
        self.items = ItemCoordinates(posterior, geometry.items)
        self.common = posterior.shared + posterior.items.count + len(posterior.items.terms)
        """How many coordinates come before the people's."""
        self.log_jacobian = float(np.linalg.slogdet(geometry.axes).logabsdet)
        self._whitening = np.linalg.inv(geometry.axes)

    def whitened(self, point: Point) -> Floats:
        """Returns the q at which the population, its people and the items have these values."""
        population, zs = point.shared - self.geometry.centre, self.posterior.scores(self.maps, point.shared, point.us)
        items = self.items.point_of(point.items) if len(point.items) else ()
        return np.concatenate([self._whitening @ population, items, zs], axis=None)

    def position(self, q: Floats) -> tuple[Position, float]:
        """Sets the posterior's items. Returns the position, and the part of the log density that is not in it."""
        posterior, rest = self.posterior, self.log_jacobian
        if posterior.items.count:
            placed = self.items.place(q[posterior.shared : self.common])
            posterior.set_items(placed.values)
            rest += placed.log_density
        shared = self.geometry.centre + self.geometry.axes @ q[: posterior.shared]
        return posterior.at(self.maps, shared, q[self.common :].reshape(posterior.count, -1)), rest

    def by_person(self, q: Floats) -> tuple[float, Floats]:
        """Returns the part of the log density that depends on nobody's z, and each person's part."""
        position, rest = self.position(q)
        return float(position.frame.rest[0]) + rest, position.totals

    def density(self, q: Floats) -> tuple[float, Floats]:
        """Returns the log density and its gradient."""
        (position, rest), posterior = self.position(q), self.posterior
        d_items = self.given_people(q[posterior.shared : self.common], position)[1] if posterior.items.count else ()
        d_population, d_zs = posterior.gradient(position) @ self.geometry.axes, position.states[:, kernel.D_Z]
        return position.log_density + rest, np.concatenate([d_population, d_items, d_zs], axis=None)

    def given_people(self, point: Floats, position: Position) -> tuple[float, Floats]:
        """Returns the items' log density at a point of theirs, but for a constant, and its gradient."""
        placed = self.items.place(point)
        total, d_loglik, d_absorbed = self.posterior.given_items(placed.values, position)
        return total + placed.log_density, self.items.gradient(point, placed, d_loglik, d_absorbed)
