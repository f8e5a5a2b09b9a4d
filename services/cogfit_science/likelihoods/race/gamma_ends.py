"""The work that gamma and Fréchet rates share: an incomplete gamma function at either end of the rates needed.

The terms are those of `ballistic`. The work has rows of BLOCK numbers, and a row for the near end follows each row for
the far end.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.race.ballistic import DISTANCE, RANGE, RATE, SPREAD, least_distance, nearest, parameter
from cogfit_science.likelihoods.race.incomplete_gamma import signed_tails
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, view
from cogfit_science.numerics.special import log

FAR, NEAR = 0, BLOCK
LOG_RATE, ARGUMENT, TAIL, D_TAIL, X = range(0, 10 * BLOCK, 2 * BLOCK)
"""These are ln u, the incomplete gamma function's argument, and what `signed_tails` gives there."""
WIDTH, SHAPE, GAMMA, DIGAMMA, WORK = range(X + BLOCK, X + 6 * BLOCK, BLOCK)
"""SHAPE is the incomplete gamma function's. A family keeps its constants in GAMMA and DIGAMMA."""


class GammaEnd(NamedTuple):
    rate: float
    log_rate: float
    argument: float
    tail: float
    d_tail: float


@inline
def list_rates(inputs: Floats, times: Floats, scale: int, work: Floats) -> None:
    """Fills in X, WIDTH and LOG_RATE, and gives every trial its own parameters. `scale` is that parameter's row."""
    if not inputs[block.BY_TRIAL]:
        for row in (RATE, SPREAD, DISTANCE, RANGE):
            value = parameter(inputs, row, 0)
            for i in range(int(inputs[block.SIZE])):
                inputs[block.PARAMETERS + row + i] = value
    for i in range(int(inputs[block.SIZE])):
        distances = least_distance(inputs, i)
        work[X + i] = distances.mean / (parameter(inputs, scale, i) * times[block.TIME + i])
        work[WIDTH + i] = distances.width
        work[LOG_RATE + FAR + i], work[LOG_RATE + NEAR + i] = log(rate(work, FAR, i)), log(rate(work, NEAR, i))


@inline
def rate(work: Floats, side: int, i: int) -> float:
    """Returns u at the FAR or the NEAR end."""
    return float(work[X + i] * (1 + work[WIDTH + i] / 2 if side == FAR else nearest(work[WIDTH + i])))


@inline
def sum_tails(work: Floats, size: int) -> None:
    """Fills in TAIL and D_TAIL, from SHAPE and ARGUMENT."""
    for side in (FAR, NEAR):
        shapes, arguments = view(work, SHAPE, (size,)), view(work, ARGUMENT + side, (size,))
        signed_tails(shapes, arguments, view(work, TAIL + side, (size,)), view(work, D_TAIL + side, (size,)))


@inline
def end(work: Floats, side: int, i: int) -> GammaEnd:
    k = side + i
    return GammaEnd(rate(work, side, i), work[LOG_RATE + k], work[ARGUMENT + k], work[TAIL + k], work[D_TAIL + k])
