"""The diffusion models, straight from their definitions.

A parameter is a number, or for the generators an array with a value for each trial.
"""

from typing import Any

import numpy as np

from tests.support.independent.races import Columns

_STEP = 1e-3


def ddm(
    rng: np.random.Generator,
    trials: int,
    *,
    v: Any = 2,
    a: Any = 1.5,
    w: Any = 0.5,
    t0: Any = 0.25,
    sv: Any = 0,
    sw: Any = 0,
    st0: Any = 0,
) -> Columns:
    """Walks in steps of a millisecond, with `correct` for the upper bound.

    A bound may be touched between two steps, with the chance that a Brownian bridge has. So the only error is in where
    in its step a walk ends.
    """
    drifts, heights = rng.normal(v, sv, trials), np.broadcast_to(a, trials)
    places = heights * (w + sw * rng.uniform(-0.5, 0.5, trials))
    times, is_upper, going, steps = np.empty(trials), np.empty(trials, dtype=bool), np.arange(trials), 0
    while len(going):
        count, top = max(20, min(100_000 // len(going), 200)), heights[going]
        moves = rng.normal(drifts[going] * _STEP, _STEP**0.5, (count, len(going)))
        path = np.vstack([places[going], moves]).cumsum(axis=0)
        reach = rng.standard_exponential(moves.shape) * _STEP / 2
        above, below = (top - path[:-1]) * (top - path[1:]) < reach, path[:-1] * path[1:] < reach
        first, has_ended = (above | below).argmax(axis=0), (above | below).any(axis=0)
        times[going], is_upper[going] = (steps + first) * _STEP, above[first, np.arange(len(going))]
        places[going], going, steps = path[-1], going[~has_ended], steps + count
    return {"rt": t0 + st0 * rng.random(trials) + times + _STEP * rng.random(trials), "correct": is_upper}


def rdm(
    rng: np.random.Generator,
    trials: int,
    *,
    v_right: Any = 2.7,
    v_wrong: Any = 1,
    A: Any = 0.5,
    B: Any = 1,
    t0: Any = 0.25,
) -> Columns:
    """Tillman, Van Zandt and Logan (2020)."""
    distances = B + A * rng.random((2, trials))
    right, wrong = (rng.wald(k / v, k**2) for k, v in zip(distances, (v_right, v_wrong), strict=True))
    return {"rt": t0 + np.minimum(right, wrong), "correct": right < wrong}


def density(
    rts: Any, is_upper: Any, *, v: float, a: float, w: float = 0.5, t0: float, sv: float, sw: float, st0: float
) -> Any:
    """Sums the series of images as far as ordinary values need, and averages it with many nodes."""

    def rule(size: int) -> Any:
        roots, weights = np.polynomial.legendre.leggauss(size)
        return (roots + 1) / 2, weights / 2

    (places, weights), total = rule(96 if st0 else 1), 0
    latest = np.maximum(rts - t0, 1e-9)
    spans = np.minimum(latest, st0)
    t, drift = latest - spans * places[:, None], np.where(is_upper, v, -v)
    for place, weight in zip(*rule(16 if sw else 1), strict=True):
        z = a * (np.where(is_upper, 1 - w, w) + sw * (place - 0.5))
        exponent = (sv**2 * z**2 + 2 * drift * z - drift**2 * t) / (2 + 2 * sv**2 * t)
        images = sum((z + 2 * k * a) * np.exp(exponent - (z + 2 * k * a) ** 2 / (2 * t)) for k in range(-8, 9))
        total += weight * (weights @ (images / np.sqrt(2 * np.pi * t**3 * (1 + sv**2 * t))))
    return total * (spans / st0 if st0 else 1)
