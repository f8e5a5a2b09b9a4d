"""The coordinates in which the items' posterior is nearly a standard normal. The symbols are those of `items`.

As for a person in `kernel`, an item's log-likelihood is roughly h w - C w^2 / 2, and tau = s x^3. A point is (z, y):

    x   = centre + scale y
    D_j = (C_j + tau^-2)^(-1/2),        m_j = h_j D_j^2,        k = sqrt(1 + tau^2 mean C)
    w'  = (I - Q Q')(m + D z),          c   = k Q'D z

The factor k stretches c, of which the trials say nothing, to its prior's width. The items' part of the log density is

    ln p(x) + ln scale + sum_j [ln Normal(w_j | 0, tau^2) + ln D_j] + ln k for each column of Q

Let d_w' and d_c be the adjoints in the whole density, with d_w' projected by I - Q Q'. With r = D^2 / tau^2,

    d_z      = D (d_w' + Q k d_c)
    d_ln_tau = sum_j [2 r m d_w' + r (z d_z + 1) + w^2 / tau^2 - 1] + sum over Q's columns of (1 - k^-2)(c d_c + 1)
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes.items import ItemEffects
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import ItemGeometry, Point
from cogfit_science.numerics.arrays import Floats

_XS = np.linspace(0, 1.7, 341)[1:]


class Placed(NamedTuple):
    """The items at a point."""

    values: Floats
    log_density: float
    """The items' part of it."""
    xs: Floats
    widths: Floats
    """D."""
    modes: Floats
    stretches: Floats
    """k, for each column of Q."""


class ItemCoordinates:
    def __init__(self, posterior: Posterior, geometry: ItemGeometry) -> None:
        self._items, self._geometry, self._sd_scales = posterior.items, geometry, posterior.item_sd_scales
        items, terms = self._items, len(self._sd_scales)
        self._mean_curvatures = _by_term(items, geometry.curvatures) / _by_term(items, np.ones(items.count))
        normals, half_normals = items.count * math.log(2 * math.pi), terms * math.log(18 / math.pi)
        self._constant = (half_normals - normals) / 2 + np.log(geometry.scales).sum()

    def _given(self, sds: Floats) -> tuple[Floats, Floats, Floats]:
        """Returns D, m and k."""
        variances = 1 / (self._geometry.curvatures + sds[self._items.term_of_item] ** -2)
        stretches = np.sqrt(1 + self._mean_curvatures * sds**2)[self._items.term_of_column]
        return np.sqrt(variances), self._geometry.linear * variances, stretches

    def place(self, point: Floats) -> Placed:
        items, (zs, ys) = self._items, self._items.split(point)
        xs = self._geometry.centres + self._geometry.scales * ys
        is_possible, xs = (xs > 0).all(), np.abs(xs)
        sds = self._sd_scales * xs**3
        (widths, modes, stretches), each = self._given(sds), sds[items.term_of_item]
        effects = items.residuals(modes + widths * zs) + items.span @ (stretches * (widths * zs @ items.span))
        total = (2 * np.log(xs) - xs**6 / 2).sum() + np.log(stretches).sum() + self._constant
        total += (np.log(widths / each) - (effects / each) ** 2 / 2).sum()
        return Placed(np.append(effects, sds), float(total) if is_possible else -math.inf, xs, widths, modes, stretches)

    def point_of(self, values: Floats) -> Floats:
        items, (effects, sds) = self._items, self._items.split(values)
        widths, modes, stretches = self._given(sds)
        zs = (items.residuals(effects - modes) + items.span @ (effects @ items.span / stretches)) / widths
        return np.append(zs, (np.cbrt(sds / self._sd_scales) - self._geometry.centres) / self._geometry.scales)

    def gradient(self, point: Floats, placed: Placed, d_loglik: Floats, d_absorbed: Floats) -> Floats:
        """Takes the gradients of the likelihood in w', and of the means' priors in A c."""
        items, (values, _, xs, widths, modes, stretches) = self._items, placed
        effects, sds = items.split(values)
        precisions = sds[items.term_of_item] ** -2
        d_residuals = items.residuals(d_loglik - effects * precisions)
        d_columns = d_absorbed @ items.absorber - effects * precisions @ items.span
        d_zs, shares = widths * (d_residuals + items.span @ (stretches * d_columns)), widths**2 * precisions
        of_items = shares * (2 * modes * d_residuals + point[: items.count] * d_zs + 1) + effects**2 * precisions - 1
        of_columns = (1 - stretches**-2) * (effects @ items.span * d_columns + 1)
        d_log_sds = _by_term(items, of_items) + np.bincount(items.term_of_column, of_columns, len(sds))
        return np.append(d_zs, self._geometry.scales * ((3 * d_log_sds + 2) / xs - 3 * xs**5))


def _by_term(items: ItemEffects, values: Floats) -> Floats:
    return np.bincount(items.term_of_item, values, len(items.terms)).astype(float)


def learn(posterior: Posterior, points: Iterable[Point], guess: Floats) -> ItemGeometry:
    """Takes C from secants of the likelihood's gradient at some points, over the SDs that a `guess` at it gives.

    Each x gets the mean and the SD that it would have if the likelihoods were Gaussian.
    """
    items, secants, midpoints = posterior.items, [], []
    for _, us, values in points:
        effects, sds = items.split(values)
        effects, steps = items.residuals(effects), 0.5 / np.sqrt(guess + sds[items.term_of_item] ** -2)
        secant = np.zeros(items.count)
        for term in range(len(sds)):
            is_moved = items.term_of_item == term
            (ahead, is_possible), (behind, is_also) = (
                posterior.item_gradients(us, effects + side * steps * is_moved) for side in (1, -1)
            )
            secant += is_moved * ((is_possible & is_also) @ (behind - ahead)) / (2 * steps)
        secants.append(secant)
        midpoints.append((effects, posterior.item_gradients(us, effects)[0].sum(axis=0)))
    curvatures, (effects, gradients) = np.maximum(np.mean(secants, axis=0), 0), np.mean(midpoints, axis=0)
    linear, centres, scales = gradients + curvatures * effects, [], []
    for term, sd_scale in enumerate(posterior.item_sd_scales):
        variances, among = (sd_scale * _XS[:, None] ** 3) ** 2, items.term_of_item == term
        gains = 1 + curvatures[among] * variances
        heights = (linear[among] ** 2 * variances / gains - np.log(gains)).sum(axis=1) / 2 - _XS**6 / 2
        heights += 2 * np.log(_XS) + (items.term_of_column == term).sum() * np.log(gains.mean(axis=1)) / 2
        weights = np.exp(heights - heights.max())
        centres.append(np.average(_XS, weights=weights))
        scales.append(np.sqrt(np.average((_XS - centres[-1]) ** 2, weights=weights) + _XS[0] ** 2))
    return ItemGeometry(curvatures, linear, np.array(centres), np.array(scales))


def locate(posterior: Posterior, point: Point) -> tuple[ItemGeometry, Floats]:
    """Returns a first geometry, and values of the items that are possible beside this point's people."""
    items, curvatures = posterior.items, np.zeros(posterior.items.count)
    effects, values = np.zeros(items.count), np.append(np.zeros(items.count), posterior.item_sd_scales / 4)
    for _ in range(3):
        geometry = learn(posterior, [point._replace(items=values)], curvatures)
        modes, sds = items.split(ItemCoordinates(posterior, geometry).place(np.zeros(len(values))).values)
        candidates, heights = effects + np.array([0, 0.3, 1])[:, None] * (modes - effects), []
        for candidate in candidates:
            posterior.set_items(np.append(candidate, sds))
            scores = candidate / sds[items.term_of_item]
            heights.append(posterior.logliks(point.us[None]).totals.sum() - scores @ scores / 2)
        effects, curvatures = candidates[np.argmax(heights)], geometry.curvatures
        values = np.append(effects, sds)
    return geometry, values
