"""A model laid over the cells that one group's trials have. This is what the methods fit."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property

import numpy as np

from cogfit_science.design import layout
from cogfit_science.design.design_matrix import DesignMatrix, term_name
from cogfit_science.design.grid import Grid, find_cells
from cogfit_science.design.layout import Kind
from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Derived
from cogfit_science.design.quantities import Quantity, quantities
from cogfit_science.design.settings import ModelSpec, Settings, factors_and_covariates
from cogfit_science.design.trade_offs import opened
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood, evaluate
from cogfit_science.numerics.arrays import Flags, Floats, Trials
from cogfit_science.specs.formulas import INTERCEPT

CELL = "~"
"""The key under which `Designer` adds each trial's cell to its group's trials."""

_KEPT_DESIGNS, _KEPT_ROWS = 32, 4096
_made: dict[Hashable, "Design"] = {}


class Design:
    """Its `parameters` are the basis of each of the model's, and an array of values is of these."""

    def __init__(self, model: Model, settings: Settings, grid: Grid) -> None:
        self.model, self._fixed = model, {name: s.fixed for name, s in settings.items() if s.fixed is not None}
        self.matrices = spreads = [DesignMatrix(p, settings[p.name], grid) for p in model.parameters]
        expanded = [pair for spread in spreads for pair in spread.expanded()]
        self.parameters = tuple(parameter for parameter, _ in expanded)
        self.settings = {parameter.name: setting for parameter, setting in expanded}
        self.free = np.array([setting.fixed is None for setting in self.settings.values()])

        self._owners = np.repeat(np.arange(len(spreads)), [len(spread.basis) for spread in spreads])
        self._firsts = np.cumsum([0, *(len(spread.weights) for spread in spreads)])
        slots = np.column_stack([spread.slots for spread in spreads]) + self._firsts[:-1]
        self.places = slots.reshape(-1, model.accumulators, len(spreads))
        self._slots = np.concatenate([spread.basis.clip(0) for spread in spreads]) + self._firsts[self._owners]
        self._saturated = all(spread.saturated for spread in spreads)
        self._plain = not any(spread.varies for spread in spreads)

        self.quantities, self._derived = quantities(model, spreads, grid), list[Quantity]()
        self.rows = np.array(list(map(self._row, self.quantities)))
        """Each quantity's place in `names`, or -1 if the cells leave it open."""
        basis = np.array(list(self.settings))
        self.derived = tuple(
            Derived(q.name, "", tuple(basis[q.weights != 0].tolist()), q.kind != Kind.DERIVED) for q in self._derived
        )
        self.names = [*self.settings, *(quantity.name for quantity in self.derived)]
        self.trade_offs = tuple(filter(None, (opened(ridge, spreads, self._derived) for ridge in model.trade_offs)))
        """Those that nothing fixed holds still."""

    def _row(self, quantity: Quantity) -> int:
        if np.isnan(quantity.weights).any():
            return -1
        if quantity.kind == Kind.VALUE and quantity.weights[quantity.weights != 0].tolist() == [1]:
            return int(quantity.weights.argmax())
        self._derived.append(quantity)
        return len(self.parameters) + len(self._derived) - 1

    @cached_property
    def kernels(self) -> Kernels:
        own = self.model.kernels()
        if self._plain:
            return own
        from cogfit_science.design import kernel

        return Kernels(own.loglik if self._saturated else kernel.loglik.address, kernel.derived.address)

    @cached_property
    def _records(self) -> Floats:
        records, first = [], 0
        for spread in self.matrices:
            lowest, highest = spread.setting.bounds if spread.setting.bounds and spread.varies else (-np.inf, np.inf)
            slack = lowest - 1e-9 * abs(lowest), highest + 1e-9 * abs(highest)  # for the rounding of a link and back
            records.append((spread.link, first, len(spread.basis), len(spread.weights), *slack))
            first += len(spread.basis)
        return np.array(records, dtype=float)

    @cached_property
    def selector(self) -> Floats:
        """The data of the derived quantities' kernel, which starts with the index of the one wanted."""
        if self._plain:
            return np.zeros(1)
        records = [np.array([q.kind, q.which, *q.weights]) for q in self._derived]
        return layout.pack(self.model.kernels().derived, self._records, [], *records)

    def with_derived(self, values: Floats) -> Floats:
        selectors = (np.append(float(index), self.selector[1:]) for index in range(len(self.derived)))
        return np.append(values, [evaluate(self.kernels.derived, values, selector)[0] for selector in selectors])

    def values_at(self, named: Mapping[str, float]) -> Floats:
        """From values of the model's parameters and of their formulas' terms."""
        return np.concatenate([spread.basis_at(named) for spread in self.matrices])

    def values_of_draws(self, terms: Sequence[str], draws: Floats) -> Floats:
        """For each row of a person's free parameters and terms. A formula without an intercept has 0 for it."""
        known = self._fixed | {term_name(spread.parameter.name, INTERCEPT): 0.0 for spread in self.matrices}
        return np.array([self.values_at(known | dict(zip(terms, row, strict=True))) for row in draws])

    def slots_at(self, values: Floats) -> Floats:
        """What the model's own functions take."""
        if self._saturated:
            return values
        own = enumerate(self.matrices)
        return np.concatenate([s.link.natural(s.weights @ s.link.linked(values[self._owners == k])) for k, s in own])

    def anchored(self, values: Floats) -> Floats:
        """Moved along each ridge to its anchor: what a fit should find."""
        values, fixed = values.copy(), np.array([setting.fixed for setting in self.settings.values()], dtype=float)
        for ridge in self.model.trade_offs:
            steps, owners = dict(zip(ridge.parameters, ridge.direction, strict=True)), self._owner_names
            step, multiplied = np.array([steps.get(name, 0) for name in owners]), np.isin(owners, ridge.multiplied)
            for name, rate in ridge.rates.items():
                step = step * np.where(np.equal(owners, name), values[owners.index(rate)], 1)
            anchors = np.flatnonzero((step != 0) & ~self.free & ~(multiplied & (fixed * values <= 0)))
            if len(anchors) == 1:
                (k,) = anchors
                moves = step / step[k] * (np.log(fixed[k] / values[k]) if multiplied[k] else fixed[k] - values[k])
                values = np.where(multiplied, values * np.exp(moves), values + moves)
        return values

    @cached_property
    def _owner_names(self) -> list[str]:
        return [self.model.parameters[k].name for k in self._owners]

    def cells(self, trials: Trials) -> Cells:
        return Cells(trials[CELL], self.places)

    def likelihood(self, trials: Trials) -> Likelihood:
        own = self.model.likelihood(trials, self._fixed, self.cells(trials))
        data = own.data
        if not self._saturated:
            weights, scratch = [spread.weights.T for spread in self.matrices], np.zeros(2 * self._firsts[-1])
            data = layout.pack(self.model.kernels().loglik, self._records, weights, scratch, data)
        return Likelihood(
            data=data,
            scales=np.where(self._relinked, 0.5, own.scales[self._owners]),
            ceilings=own.ceilings[self._slots],
            uninformed=lambda free: self._uninformed(own.uninformed, free),
            starts=lambda count, rng: own.starts(count, rng).reshape(count, -1) @ self._shares,
            discontinuities={
                k: own.discontinuities[slot]
                for k, slot in enumerate(self._slots.tolist())
                if slot in own.discontinuities
            },
            terms=None if own.terms is None else own.terms + len(data) - len(own.data),
        )

    @cached_property
    def _relinked(self) -> Flags:
        return np.array(
            [p.link != self.model.parameters[k].link for p, k in zip(self.parameters, self._owners, strict=True)]
        )

    @cached_property
    def _shares(self) -> Floats:
        """A value starts at the mean of the starts of the accumulators that have it."""
        uses = np.array([(self.places == slot).sum(axis=0).ravel() for slot in self._slots])
        shares: Floats = (uses / uses.sum(axis=1, keepdims=True)).T
        return shares

    def _uninformed(self, test: Callable[[Flags], Flags], free: Flags) -> Flags:
        if self._saturated:
            return test(free)
        alone = np.array([spread.saturated for spread in self.matrices])[self._owners]
        slots = np.arange(self._firsts[-1])
        found: Flags = test(np.isin(slots, self._slots[free & alone]))[self._slots] & alone
        for k, spread in enumerate(self.matrices):
            if not spread.saturated:  # its cells lend each other what they have
                own = (slots >= self._firsts[k]) & (slots < self._firsts[k + 1])
                informed = spread.weights[~test(own)[own]]
                squares = informed.T @ informed + np.diag(~free[self._owners == k])
                found[self._owners == k] = np.diag(np.linalg.pinv(squares, 1e-10) @ squares) < 1 - 1e-6
        return found

    def respond(self, schedule: Trials, values: Floats, rng: np.random.Generator) -> Trials:
        return self.model.respond(schedule, self.slots_at(values), self.cells(schedule), rng)

    def predict(self, trials: Trials, values: Floats, runs: int, rng: np.random.Generator) -> Floats:
        return self.model.predict(trials, np.array(list(map(self.slots_at, values))), self.cells(trials), runs, rng)


class Designer:
    """Gives each group its design. Groups that have the same cells share one, even across jobs."""

    def __init__(self, spec: ModelSpec) -> None:
        self.model, self.settings, self._spec = spec.build(), spec.parameters, spec.model_dump_json()
        self._variables, self._only = factors_and_covariates(self.settings), list[Design]()

    def __call__(self, trials: Trials) -> tuple[Design, Trials]:
        if self._only:
            return self._only[0], trials | {CELL: np.zeros(len(next(iter(trials.values()))), np.int64)}
        grid, cells = find_cells(self.model, self._variables, trials)
        if (design := _made.get(key := (self._spec, grid.identity))) is None:
            design = Design(self.model, self.settings, grid)
            if len(_made) >= _KEPT_DESIGNS:
                _made.clear()
            if grid.rows <= _KEPT_ROWS:
                _made[key] = design
        if self._variables.keys() <= {"match"} & self.model.built_in:
            self._only.append(design)
        return design, trials | {CELL: cells}
