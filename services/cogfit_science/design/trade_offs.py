"""Which of a model's exact trade-offs a design leaves open.

A trade-off holds for each accumulator of each trial by itself: with s_p for its step in the parameter p, moving every p
by s_p k on its link's scale changes nothing, for any k. So it is open if there is a k for each row of the grid, not all
of them 0, that every p's formula can follow:

    W_p x_p = s_p k   for each p,

where W_p is the parameter's weights on its free basis. Taking k from one parameter leaves a homogeneous linear system
in the moves x, whose null space is the ways in which the basis can move.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design_matrix import DesignMatrix
from cogfit_science.design.layout import Kind
from cogfit_science.design.parameters import TradeOff
from cogfit_science.design.quantities import Quantity
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link


class _Mover(NamedTuple):
    columns: list[int]
    """Where its free basis is in the whole."""
    weights: Floats
    steps: Floats
    """A column, with a step for each row of the grid."""


def left_open(trade_off: TradeOff, matrices: Sequence[DesignMatrix], derived: Sequence[Quantity]) -> TradeOff | None:
    """Returns the trade-off in terms of the basis, unless what is fixed holds it still."""
    names = [name for matrix in matrices for name in matrix.names]
    moves = _moves(trade_off, matrices, names)
    moved = np.abs(moves).sum(axis=1) > 1e-6
    if not moved.any():
        return None
    carried = [
        quantity.name
        for quantity in derived
        if (quantity.kind != Kind.DERIVED or quantity.parameter in trade_off.carries)
        and np.abs(quantity.weights @ moves).sum() > 1e-6 * np.abs(quantity.weights).max()
    ]
    return replace(trade_off, parameters=tuple(np.array(names)[moved].tolist()), carries=tuple(carried))


def _moves(trade_off: TradeOff, matrices: Sequence[DesignMatrix], names: list[str]) -> Floats:
    """Returns the null space, with a row for each of the basis and a column for each independent way of moving."""
    step_of, movers = dict(zip(trade_off.parameters, trade_off.direction, strict=True)), []
    for matrix in matrices:
        name, fixed = matrix.parameter.name, matrix.setting.fixed
        is_multiplied = name in trade_off.multiplied
        if name not in step_of or (is_multiplied and fixed == 0 and not matrix.varies):
            continue
        free = [k for k in range(len(matrix.basis)) if k != matrix.held]
        if not free:
            return np.zeros((len(names), 0))
        weights = matrix.weights[matrix.slots]
        steps = np.full(len(weights), float(step_of[name]))
        if is_multiplied and matrix.varies and matrix.link == Link.IDENTITY:  # it moves in proportion to its value
            values = np.random.default_rng(0).uniform(1, 2, len(matrix.basis))
            steps *= weights @ np.where(np.arange(len(values)) == matrix.held, fixed or 0, values)
        movers.append(_Mover([names.index(matrix.names[k]) for k in free], weights[:, free], steps[:, None]))

    leader, *followers = sorted(movers, key=lambda mover: np.ptp(mover.steps))
    distances, squares = leader.weights / leader.steps, np.zeros((len(names), len(names)))
    for follower in followers:
        misses, columns = np.hstack([follower.steps * distances, -follower.weights]), leader.columns + follower.columns
        squares[np.ix_(columns, columns)] += misses.T @ misses
    used = [column for mover in movers for column in mover.columns]
    eigenvalues, eigenvectors = np.linalg.eigh(squares[np.ix_(used, used)])
    moves = np.zeros((len(names), (eigenvalues < 1e-11 * eigenvalues[-1]).sum()))
    moves[used] = eigenvectors[:, : moves.shape[1]]
    return moves


def anchored(trade_off: TradeOff, owners: Sequence[str], values: Floats, fixed: Floats) -> Floats:
    """Moves a basis along a trade-off until its one anchor has the `fixed` value, which is NaN for the free ones.

    `owners` names the model's parameter that each of the basis belongs to.
    """
    step_of = dict(zip(trade_off.parameters, trade_off.direction, strict=True))
    steps, is_multiplied = np.array([step_of.get(name, 0) for name in owners]), np.isin(owners, trade_off.multiplied)
    for name, rate in trade_off.rates.items():
        steps = steps * np.where(np.equal(owners, name), values[owners.index(rate)], 1)
    anchors = np.flatnonzero((steps != 0) & ~np.isnan(fixed) & ~(is_multiplied & (fixed * values <= 0)))
    if len(anchors) != 1:
        return values
    (k,) = anchors
    moves = steps / steps[k] * (np.log(fixed[k] / values[k]) if is_multiplied[k] else fixed[k] - values[k])
    moved: Floats = np.where(is_multiplied, values * np.exp(moves), values + moves)
    return moved
