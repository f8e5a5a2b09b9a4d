"""What passes between a study's rounds. The symbols are those of `layout` and `marginal`."""

from enum import IntEnum
from typing import NamedTuple

from cogfit_science.inference.study.layout import Layout
from cogfit_science.numerics.arrays import Flags, Floats


class Stage(IntEnum):
    APART = 0
    """Each fit is made alone, to find where to start."""
    FIRST = 1
    """The fits are first held to the study's values, which may be far from their own."""
    NEWTON = 2
    LAST = 3
    ONSET = 4
    """The study looks for a higher peak at a shorter non-decision time."""
    END = 5
    """The study tries an end of its widest interval, and measures the bias there."""


class Guess(NamedTuple):
    centre: Floats
    """mu."""
    spreads: Floats
    """tau."""


class Sites(NamedTuple):
    """Each fit's profile cost, as a quadratic in its shared and pooled values. Each array is by fit."""

    values: Floats
    """All the fit's parameters, on their natural scales, or NaN if it cannot be made."""
    costs: Floats
    points: Floats
    """z."""
    gradients: Floats
    """g."""
    curvatures: Floats
    """S."""
    biases: Floats
    """An estimate of the mean of g at the true values, which would be 0 if the fit's own parameters were known."""
    offsets: Floats
    weights: Floats
    scales: Floats
    """A large step in each value."""
    ceilings: Floats
    trials: Floats
    """How many trials are scored."""


class Lesson(NamedTuple):
    """What a study has learned, and what each of its fits needs to know."""

    layout: Layout
    guess: Guess
    values: Floats
    root: Floats
    """Times its transpose, this is the covariance of mu."""
    pulls: Floats
    """Each row is a move of mu that the intervals must cover too. The first is no move."""
    on_bound: Flags
    flat: Flags
    prior_led: Flags
    converged: bool
    fitted: int = 1
    trials: int = 1
    """How many trials those fits have in all."""


class Study(NamedTuple):
    """The whole state between two rounds."""

    layout: Layout
    measures_bias: bool
    stage: int
    guess: Guess
    """The next round tries this."""
    values: Floats
    """By fit, the parameters from which that round sets out, or NaN for none."""
    best: Guess | None = None
    cost: float = 0
    """The marginal cost at the `best` guess."""
    fitted: int = 0
    """How many fits could be made there."""
    gain: float = 0
    """How far the cost is expected to fall from there to the guess."""
    rounds: int = 0
    lesson: Lesson | None = None
    """What the study has learned unless a probe does better. It lacks the `values`."""
    probes: int = 0
    """How many have been started since the study came to that lesson."""


RECORDS = Layout, Guess, Sites, Study, Lesson
