"""A process given by plain NumPy functions, with no derivatives. The likelihood's kernel calls back into them.

With g for the function that is asked for, each derivative is a central difference, or a one-sided one at a bound:

    d ln g / d theta = (ln g(theta + h) - ln g(theta - h)) / (2 h),    h = 1e-5 max(|theta|, 0.01)

Where no survivor is given, it is the integral of the responses' densities f over the log of time,

    S(t) = sum_r integral from ln t to ln LONGEST of u f(r, u) d ln u,

by Gauss-Legendre quadrature on panels that widen away from t.
"""

import ctypes
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK, Function
from cogfit_science.likelihoods.process import FIRST_PARAMETER, ONSET, ChoiceProcess, Decisions, Distribution, Sampler
from cogfit_science.likelihoods.protocol import KERNEL, Cells
from cogfit_science.numerics.arrays import Floats, Ints

RESPONSES = 2
LONGEST = 1e4
"""In seconds."""

_STEP, _LEAST_SIZE = 1e-5, 0.01
_LEAST_LOG = -745.0  # A density of 0 counts as the smallest number, so that the search can still leave it.
_EDGES = np.linspace(0, 1, 41)[:, None] ** 1.5
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(6)
_NODES = (_EDGES[:-1] + np.diff(_EDGES, axis=0) * (_ROOTS + 1) / 2).ravel()
_WEIGHTS = (np.diff(_EDGES, axis=0) * _ROOT_WEIGHTS / 2).ravel()


@dataclass(frozen=True)
class Functions:
    """Each takes the parameters by name after its other arguments, as arrays of one length."""

    density: Callable[..., Floats]
    """Takes the decision times, the responses and the right answers."""
    sample: Callable[..., tuple[Floats, Ints]]
    """Takes a random generator and the right answers, and returns decision times and responses."""
    survivor: Callable[..., Floats] | None
    """Takes the decision times and the right answers."""
    bounds: Mapping[str, tuple[float, float]]

    def named(self, parameters: Floats) -> dict[str, Floats]:
        return dict(zip(self.bounds, parameters, strict=True))

    def evaluate(self, function: int, times: Floats, response: int, answer: int, parameters: Floats) -> Floats:
        """Returns one of `block.Function`. `parameters` has a row for each, and a column for each time."""
        answers = np.full(len(times), answer)
        if function == Function.DENSITY:
            return times * self.density(times, np.full(len(times), response), answers, **self.named(parameters))
        if self.survivor:
            return self.survivor(times, answers, **self.named(parameters))
        spans = np.log(LONGEST / np.minimum(times, LONGEST))
        later, repeated = (times[:, None] * np.exp(spans[:, None] * _NODES)).ravel(), parameters.repeat(len(_NODES), 1)
        integrands = np.sum([self.evaluate(Function.DENSITY, later, r, answer, repeated) for r in range(RESPONSES)], 0)
        survivors: Floats = spans * (integrands.reshape(len(times), -1) @ _WEIGHTS)
        return survivors

    def fill(self, inputs: Floats, times: Floats, outputs: Floats) -> None:
        """Does a distribution kernel's work, with one call for the values and all their differences."""
        size, count = int(inputs[block.SIZE]), len(self.bounds)
        outputs = outputs.reshape(-1, BLOCK)[: block.D_PARAMETERS // BLOCK + count]
        outputs[:, :size] = 0
        if not len(begun := times[block.PER_TIME : block.PER_TIME + size].nonzero()[0]):
            return
        rows = inputs[block.PARAMETERS :].reshape(-1, BLOCK)[:count]
        point = np.empty((1 + count, len(begun)))
        point[0], point[1:] = times[block.TIME + begun], rows[:, begun] if inputs[block.BY_TRIAL] else rows[:, :1]
        steps, (lowest, highest) = _STEP * np.maximum(np.abs(point), self._least_sizes), self._limits
        below, above = np.maximum(point - steps, lowest), np.minimum(point + steps, highest)
        moved, each = point[:, None].repeat(3 + 2 * count, axis=1), np.arange(1 + count)
        moved[each, 1 + 2 * each], moved[each, 2 + 2 * each] = below, above
        moved, (function, _, response, answer) = moved.reshape(1 + count, -1), inputs[block.FUNCTION : block.BY_TRIAL]
        with np.errstate(all="ignore"):
            values = self.evaluate(int(function), moved[0], int(response), int(answer), moved[1:])
            logs = np.fmax(np.log(values), _LEAST_LOG).reshape(-1, len(begun))
        derivatives = (logs[2::2] - logs[1::2]) / (above - below)
        derivatives[0] *= point[0]
        outputs[block.EXPONENT // BLOCK, begun], outputs[block.VALUE // BLOCK, begun] = logs[0], 1
        outputs[block.D_LOG_TIME // BLOCK :, begun] = derivatives

    @cached_property
    def _limits(self) -> Floats:
        """The lowest and highest values of the decision time, and then of each parameter."""
        return np.array([(0, np.inf), *self.bounds.values()]).T[..., None]

    @cached_property
    def _least_sizes(self) -> Floats:
        return np.array([0, *[_LEAST_SIZE] * len(self.bounds)])[:, None]

    @cached_property
    def _callback(self) -> ctypes._CFunctionType:
        def kernel(*addresses: int) -> float:
            sizes = zip(addresses, (block.INPUTS, block.TIMES, block.OUTPUTS), strict=True)
            try:
                self.fill(*(np.asarray((ctypes.c_double * size).from_address(start)) for start, size in sizes))
            except Exception:  # An error cannot pass through compiled code, so these values count as impossible.
                logging.getLogger(__name__).exception("A model's density failed.")
                return np.nan
            return 0.0

        return KERNEL(kernel)

    def address(self, by_trial: bool) -> int:
        return int(ctypes.cast(self._callback, ctypes.c_void_p).value or 0)


@dataclass(frozen=True)
class PlainProcess(ChoiceProcess):
    functions: Functions

    @classmethod
    def of(cls, functions: Functions, names: list[str], onset: str) -> Self:
        distribution = Distribution(functions.address, 0, takes_log_times=False)
        return cls(distribution, names, [(onset, *functions.bounds)], RESPONSES, RESPONSES, functions)

    def sampler(self, cells: Cells, rng: np.random.Generator, order: Literal["C", "F"]) -> Sampler:
        seed, places = rng.integers(2**63), self.lineups(cells.places)[cells.of, 0].T

        def sample(values: Floats) -> Decisions:
            fields, answers = values[places], cells.answers[cells.of]
            parameters = self.functions.named(fields[FIRST_PARAMETER:])
            times, responses = self.functions.sample(np.random.default_rng(seed), answers, **parameters)
            return Decisions(fields[ONSET] + times, np.asarray(responses, dtype=np.int64))

        return sample
