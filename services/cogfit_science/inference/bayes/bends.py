"""The bend that lets a person's well-measured terms follow the curved valley of their poorly measured ones.

The rows of W are a few axes along the valley, and t = W (v - origin) is the place along it. There the likelihood pulls
across the valley with the force g(t) = G'phi(t), beyond what its Gaussian approximation does. The terms give way to it
as far as their precision P = L L' lets them, without moving along the valley:

    u = v + M g(t),        M = L'^-1 (I - Q'Q) L^-1

    Q      orthonormal rows that span those of W L'^-1, so that W M = 0
    phi    each t_j's square and cube, which go straight on past `REACH`, and each product of two t_j

So t is the same for u as for v, which gives the inverse, and the bend preserves volume. Since P holds the population's
precision, a term whose SD nears 0 stops giving way. With c = M d_u, the adjoints are

    d_v = d_u + W' (dphi/dt)' G c,        d_P = -c (u - v)'
"""

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, inline, leaf, stack, view
from cogfit_science.numerics.linear_algebra import dot, matvec

AXES = 3
FEATURES = 2 * AXES + AXES * (AXES - 1) // 2
ORIGIN, FIRST_AXIS, FIRST_FORCE, ROWS = 0, 1, 1 + AXES, 1 + AXES + FEATURES
"""The rows of a bend are its origin, then W, and then G."""
REACH = 2.5
"""This is in posterior SDs, as t is."""


@inline
def _place_along(bend: Floats, point: Floats, t: Floats) -> None:
    for j in range(AXES):
        t[j] = 0.0
        for k in range(len(point)):
            t[j] += bend[FIRST_AXIS + j, k] * (point[k] - bend[ORIGIN, k])


@inline
def _features(t: Floats, phi: Floats) -> None:
    pair = 2 * AXES
    for j in range(AXES):
        near = min(max(t[j], -REACH), REACH)
        phi[j], phi[AXES + j] = near * (2 * t[j] - near), near * near * (3 * t[j] - 2 * near)
        for k in range(j):
            phi[pair] = t[j] * t[k]
            pair += 1


@inline
def _feature_adjoints(t: Floats, d_phi: Floats, d_t: Floats) -> None:
    pair = 2 * AXES
    for j in range(AXES):
        near = min(max(t[j], -REACH), REACH)
        d_t[j] = near * (2 * d_phi[j] + 3 * near * d_phi[AXES + j])
        for k in range(j):
            d_t[j] += d_phi[pair] * t[k]
            d_t[k] += d_phi[pair] * t[j]
            pair += 1


@entry
def features(places: Floats) -> Floats:
    """Returns phi for each row t of `places`."""
    phis = np.empty((len(places), FEATURES))
    for i in range(len(places)):
        _features(places[i], phis[i])
    return phis


@entry
def feature_adjoints(places: Floats, d_phis: Floats) -> Floats:
    """Returns d_t for each row t of `places`."""
    d_places = np.empty(places.shape)
    for i in range(len(places)):
        _feature_adjoints(places[i], d_phis[i], d_places[i])
    return d_places


@inline
def _project(normals: Floats, vector: Floats) -> None:
    """Multiplies a vector by I - Q'Q."""
    for normal in range(len(normals)):
        part = dot(vector, normals[normal])
        for k in range(len(vector)):
            vector[k] -= part * normals[normal, k]


@leaf
def orthonormalise(bend: Floats, inverse: Floats, normals: Floats) -> None:
    """Fills in Q, given L^-1. An axis of zeros gets a row of zeros."""
    for j in range(AXES):
        matvec(inverse, bend[FIRST_AXIS + j], normals[j])
        _project(normals[:j], normals[j])
        scale = 1 / np.sqrt(dot(normals[j], normals[j]) + 1e-300)
        for k in range(len(inverse)):
            normals[j, k] *= scale


@leaf
def _give_way(inverse: Floats, transposed: Floats, normals: Floats, force: Floats, room: Floats, shift: Floats) -> None:
    """Writes M times a force to `shift`, which may be the force itself."""
    matvec(inverse, force, room)
    _project(normals, room)
    matvec(transposed, room, shift)


@leaf
def displace(
    bend: Floats, inverse: Floats, transposed: Floats, normals: Floats, point: Floats, room: Floats, shift: Floats
) -> None:
    """Writes u - v to `shift`, at a point that may be either."""
    t, phi = view(stack(AXES), 0, (AXES,)), view(stack(FEATURES), 0, (FEATURES,))
    _place_along(bend, point, t)
    _features(t, phi)
    for k in range(len(point)):
        shift[k] = 0.0
        for f in range(FEATURES):
            shift[k] += phi[f] * bend[FIRST_FORCE + f, k]
    _give_way(inverse, transposed, normals, shift, room, shift)


@leaf
def pull_back(
    bend: Floats,
    inverse: Floats,
    transposed: Floats,
    normals: Floats,
    point: Floats,
    room: Floats,
    gradient: Floats,
    d_force: Floats,
) -> None:
    """Overwrites the `gradient` d_u with d_v, and writes c to `d_force`."""
    t, d_t = view(stack(AXES), 0, (AXES,)), view(stack(AXES), 0, (AXES,))
    d_phi = view(stack(FEATURES), 0, (FEATURES,))
    _give_way(inverse, transposed, normals, gradient, room, d_force)
    matvec(bend[FIRST_FORCE:], d_force, d_phi)
    _place_along(bend, point, t)
    _feature_adjoints(t, d_phi, d_t)
    for j in range(AXES):
        for k in range(len(gradient)):
            gradient[k] += d_t[j] * bend[FIRST_AXIS + j, k]
