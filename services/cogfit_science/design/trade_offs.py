"""Which of a model's ridges a design leaves open.

A ridge holds for each accumulator of each trial by itself. So it is open wherever the cells can each move some
distance along it, not all of them 0, in a way that every one of its parameters' formulas can follow.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cogfit_science.design.design_matrix import DesignMatrix
from cogfit_science.design.layout import Kind
from cogfit_science.design.parameters import TradeOff
from cogfit_science.design.quantities import Quantity
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link


def opened(ridge: TradeOff, spreads: Sequence[DesignMatrix], derived: Sequence[Quantity]) -> TradeOff | None:
    """The ridge as the basis has it."""
    names = [name for spread in spreads for name in spread.names]
    moves = _moves(ridge, spreads, names)
    moved = np.abs(moves).sum(axis=1) > 1e-6
    if not moved.any():
        return None
    carried = [
        quantity.name
        for quantity in derived
        if (quantity.kind != Kind.DERIVED or quantity.parameter in ridge.carries)
        and np.abs(quantity.weights @ moves).sum() > 1e-6 * np.abs(quantity.weights).max()
    ]
    return replace(ridge, parameters=tuple(np.array(names)[moved].tolist()), carries=tuple(carried))


def _moves(ridge: TradeOff, spreads: Sequence[DesignMatrix], names: list[str]) -> Floats:
    """By basis and independent way of moving."""
    steps, parts = dict(zip(ridge.parameters, ridge.direction, strict=True)), []
    for spread in spreads:
        name, fixed = spread.parameter.name, spread.setting.fixed
        multiplied = name in ridge.multiplied
        if name not in steps or (multiplied and fixed == 0 and not spread.varies):
            continue
        free = [k for k in range(len(spread.basis)) if k != spread.held]
        if not free:
            return np.zeros((len(names), 0))
        weights = spread.weights[spread.slots]
        step = np.full(len(weights), float(steps[name]))
        if multiplied and spread.varies and spread.link == Link.IDENTITY:  # it moves in proportion to its value
            values = np.random.default_rng(0).uniform(1, 2, len(spread.basis))
            step *= weights @ np.where(np.arange(len(values)) == spread.held, fixed or 0, values)
        parts.append(([names.index(spread.names[k]) for k in free], weights[:, free], step[:, None]))

    (leader, distances, step), *others = sorted(parts, key=lambda part: np.ptp(part[2]))
    distances, squares = distances / step, np.zeros((len(names), len(names)))
    for columns, weights, step in others:
        misses = np.hstack([step * distances, -weights])
        squares[np.ix_(leader + columns, leader + columns)] += misses.T @ misses
    used = [column for part in parts for column in part[0]]
    sizes, directions = np.linalg.eigh(squares[np.ix_(used, used)])
    moves = np.zeros((len(names), (sizes < 1e-11 * sizes[-1]).sum()))
    moves[used] = directions[:, : moves.shape[1]]
    return moves
