"""A model laid over the cells that one participant's trials have. This is what the methods fit.

A method moves the basis: each parameter's values in as many cells as its formula has coefficients. The design turns the
basis into slots, which are the values in all the cells, and those are what the model's own functions take.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from cogfit_science.design import layout
from cogfit_science.design.design_matrix import DesignMatrix, term_name
from cogfit_science.design.grid import CellTable, Grid, find_cells, names_matter
from cogfit_science.design.items import Items
from cogfit_science.design.layout import Kind
from cogfit_science.design.memo import Placed
from cogfit_science.design.model import MATCH, Learned, Model
from cogfit_science.design.parameters import Derived
from cogfit_science.design.quantities import Quantity, quantities
from cogfit_science.design.settings import ModelSpec, Settings, factors_and_covariates, item_variables
from cogfit_science.design.trade_offs import anchored, left_open
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood, evaluate
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.trials.factors import Factor

CELL = "~"
"""The key under which `Designer` adds each trial's cell to a participant's trials."""

_FEW_TRIALS = 48  # in a cell, below which rows of parameters are quicker than a run for each cell
_KEPT_DESIGNS, _KEPT_ROWS = 32, 4096
_designs: dict[Hashable, Design] = {}


class Design:
    """Its `parameters` are the basis, and an array of values has one for each of them."""

    def __init__(self, model: Model, settings: Settings, table: CellTable) -> None:
        self.model, self._table = model, table
        self._fixed = {name: setting.fixed for name, setting in settings.items() if setting.fixed is not None}
        self.matrices = matrices = [DesignMatrix(p, settings[p.name], table.grid) for p in model.parameters]
        expanded = [pair for matrix in matrices for pair in matrix.expanded()]
        self.parameters = tuple(parameter for parameter, _ in expanded)
        self.settings = {parameter.name: setting for parameter, setting in expanded}
        self.free = np.array([setting.fixed is None for setting in self.settings.values()])

        self._owners = np.repeat(np.arange(len(matrices)), [len(matrix.basis) for matrix in matrices])
        """The model's parameter that each of the basis belongs to."""
        self._first_slots = np.cumsum([0, *(len(matrix.weights) for matrix in matrices)])
        slots = np.column_stack([matrix.slots for matrix in matrices]) + self._first_slots[:-1]
        self.places = slots.reshape(-1, model.accumulators, len(matrices))
        self._basis_slots = np.concatenate([m.basis.clip(0) for m in matrices]) + self._first_slots[self._owners]
        self._saturated = all(matrix.saturated for matrix in matrices)
        """Whether the basis is the slots, so that a method can call the model's kernel directly."""
        self._plain = not (model.learned or any(matrix.varies for matrix in matrices))
        self._with_covariates = frozenset(
            k for k, m in enumerate(matrices) if m.items or m.formula.kinds.keys() & table.grid.means
        )
        self.items = Items.of(matrices)

        self.quantities, self._derived = quantities(model, matrices, table.grid), list[Quantity]()
        self.rows = np.array(list(map(self._row, self.quantities)))
        """Each quantity's place in `names`, or -1 if the cells leave it open."""
        self.derived = tuple(map(self._over_basis, self._derived))
        self.names = [*self.settings, *(quantity.name for quantity in self.derived)]
        self.trade_offs = tuple(filter(None, (left_open(t, matrices, self._derived) for t in model.trade_offs)))
        """Those that nothing fixed holds still."""

    @property
    def has_covariates(self) -> bool:
        return bool(self._with_covariates)

    def _over_basis(self, quantity: Quantity) -> Derived:
        basis, is_estimate = np.array(list(self.settings)), quantity.kind != Kind.DERIVED
        excused = () if is_estimate else self.model.derived[quantity.index_in_model].despite
        despite = basis[np.isin(self._owners, list(map(self.model.names.index, excused)))]
        parts = basis[quantity.weights != 0]
        return Derived(quantity.name, "", tuple(parts.tolist()), is_estimate, tuple(despite.tolist()))

    def _row(self, quantity: Quantity) -> int:
        if np.isnan(quantity.weights).any():
            return -1
        if quantity.kind == Kind.VALUE and quantity.weights[quantity.weights != 0].tolist() == [1]:
            return int(quantity.weights.argmax())
        self._derived.append(quantity)
        return len(self.parameters) + len(self._derived) - 1

    @cached_property
    def kernels(self) -> Kernels:
        if self._plain:
            return self.model.kernels()
        from cogfit_science.design import kernel

        return Kernels(
            self.model.kernels().loglik if self._saturated else kernel.loglik.address, kernel.derived.address
        )

    @cached_property
    def selector(self) -> Floats:
        """The data of the derived quantities' kernel, which start with the index of the one wanted."""
        if self._plain:
            return np.zeros(1)
        links, sizes = [matrix.link for matrix in self.matrices], [len(matrix.basis) for matrix in self.matrices]
        records = [np.array([q.kind, q.index_in_model, *q.weights]) for q in self._derived]
        return layout.derived_data(self.model.kernels().derived, links, sizes, records)

    def with_items(self, effects: Mapping[str, float]) -> Design:
        """Returns the design with its items at these effects, which are by name. They are otherwise 0."""
        if not self.items.names:
            return self
        changed = copy(self)
        changed.items = self.items._replace(effects=np.array([effects[name] for name in self.items.names]))
        return changed

    def by_draw(self, values: Floats, effects: Mapping[str, Floats]) -> Iterator[tuple[Design, Floats]]:
        """Pairs each row of `values` with the design that has that draw of the items' effects."""
        for k, row in enumerate(values):
            yield self.with_items({name: effects[name][k] for name in self.items.names}), row

    def with_derived(self, values: Floats) -> Floats:
        selectors = (np.append(float(index), self.selector[1:]) for index in range(len(self.derived)))
        return np.append(values, [evaluate(self.kernels.derived, values, selector)[0] for selector in selectors])

    def values_at(self, named: Mapping[str, float]) -> Floats:
        """Returns the basis, given values of the model's parameters and of their formulas' terms."""
        return np.concatenate([matrix.basis_at(named) for matrix in self.matrices])

    def values_of_draws(self, terms: Sequence[str], draws: Floats) -> Floats:
        """Returns the basis for each draw of a participant's terms. A formula without an intercept has 0 for it."""
        known = self._fixed | {term_name(matrix.parameter.name, INTERCEPT): 0.0 for matrix in self.matrices}
        return np.array([self.values_at(known | dict(zip(terms, row, strict=True))) for row in draws])

    def slots_at(self, values: Floats) -> Floats:
        if self._saturated:
            return values
        linked = (m.weights @ m.link.linked(values[self._owners == k]) for k, m in enumerate(self.matrices))
        linked = (sums + self.items.offsets(k) for k, sums in enumerate(linked))
        return np.concatenate([matrix.link.natural(sums) for matrix, sums in zip(self.matrices, linked, strict=True)])

    def anchored(self, values: Floats) -> Floats:
        """Moves values along each trade-off to its anchor, which is where a fit should find them."""
        fixed = np.array([setting.fixed for setting in self.settings.values()], dtype=float)
        for trade_off in self.model.trade_offs:
            values = anchored(trade_off, [self.model.parameters[k].name for k in self._owners], values, fixed)
        return values

    def cells(self, trials: Trials) -> Cells:
        cells = Cells(trials[CELL], self.places, self._table.answers, self._table.by_name)
        if self._saturated or not self.has_covariates or len(cells.of) >= _FEW_TRIALS * len(self.places):
            return cells
        return cells._replace(by_trial=self._with_covariates, conditions=self._table.conditions)

    def likelihood(self, trials: Trials, *, condensed: bool = False) -> Likelihood:
        """Returns the model's likelihood as a function of the basis. See `Cells.condensed`."""
        by_slot = self.model.likelihood(trials, self._fixed, self.cells(trials)._replace(condensed=condensed))
        data, slots = by_slot.data, self._basis_slots
        if not self._saturated:
            data = np.append(self._prefix if by_slot.sources is None else self._prefix_for(by_slot.sources), data)
            data[layout.item_places(data)[0]] = self.items.effects
        return Likelihood(
            data=data,
            scales=np.where(self._relinked, 0.5, by_slot.scales[self._owners]),
            ceilings=np.where([bool(self.matrices[k].items) for k in self._owners], np.inf, by_slot.ceilings[slots]),
            starts=lambda count, rng: by_slot.starts(count, rng).reshape(count, -1) @ self._start_shares,
            pointwise=by_slot.pointwise.shifted(len(data) - len(by_slot.data)),
            uninformed=lambda free: self._uninformed(by_slot.uninformed, free),
            is_condensed=by_slot.is_condensed,
        )

    def pointwise(self, trials: Trials, values: Floats, effects: Mapping[str, Floats] = {}) -> Floats:
        """Returns the log-likelihood by row of `values` and scored trial. Items may have `effects` for each row."""
        likelihood, rows = self.likelihood(trials), []
        if not effects:
            return self.pointwise_of(likelihood, values)
        for row, of_items in zip(values, np.transpose([effects[name] for name in self.items.names]), strict=True):
            likelihood.data[layout.item_places(likelihood.data)[0]] = of_items
            rows.append(self.pointwise_of(likelihood, row[None]))
        return np.vstack(rows)

    def pointwise_of(self, likelihood: Likelihood, values: Floats) -> Floats:
        """Does the same for trials that are already packed."""
        return likelihood.pointwise.logliks(self.kernels.loglik, values, likelihood.data.copy())

    @cached_property
    def _prefix(self) -> Floats:
        return self._prefix_for(np.arange(self._first_slots[-1]))

    def _prefix_for(self, sources: Ints) -> Floats:
        """Returns the data with which the design's kernel gives these slots to the model's."""
        owners, records = np.searchsorted(self._first_slots, sources, side="right") - 1, []
        for stretch in layout.stretches(owners):
            k = owners[stretch.start]
            matrix, first_basis = self.matrices[k], int(np.searchsorted(self._owners, k))
            lowest, highest = matrix.setting.bounds if matrix.setting.bounds and matrix.varies else (-np.inf, np.inf)
            slack = lowest - 1e-9 * abs(lowest), highest + 1e-9 * abs(highest)  # for the rounding of a link and back
            slots = sources[stretch] - self._first_slots[k]
            records += layout.tiles(
                matrix.link, slack, matrix.weights[slots], first_basis, self.items.rows[k][:, slots]
            )
        links = np.array([matrix.link for matrix in self.matrices])[self._owners]
        return layout.loglik_prefix(self.model.kernels().loglik, links, records, len(sources), len(self.items.names))

    @cached_property
    def _relinked(self) -> Flags:
        """Marks those of the basis that a method moves on another scale than the model's own for them."""
        pairs = zip(self.parameters, self._owners, strict=True)
        return np.array([parameter.link != self.model.parameters[k].link for parameter, k in pairs])

    @cached_property
    def _start_shares(self) -> Floats:
        """A value starts at the mean of the starts for the right and the wrong responses that have it."""
        places = [self.places[:, 0]]
        if self.model.accumulators > 1:
            is_right = np.arange(self.model.accumulators) == self._table.answers[:, None]
            places = [self.places[is_right], self.places[~is_right]]
        uses = np.array([np.ravel([(rows == slot).sum(axis=0) for rows in places]) for slot in self._basis_slots])
        shares: Floats = (uses / uses.sum(axis=1, keepdims=True)).T
        return shares

    def _uninformed(self, test: Callable[[Flags], Flags], free: Flags) -> Flags:
        """Applies a model's test of its slots to the basis."""
        if self._saturated:
            return test(free)
        is_slot = np.array([matrix.saturated for matrix in self.matrices])[self._owners]
        slots = np.arange(self._first_slots[-1])
        uninformed: Flags = test(np.isin(slots, self._basis_slots[free & is_slot]))[self._basis_slots] & is_slot
        for k, matrix in enumerate(self.matrices):
            if not matrix.saturated:  # its cells lend each other what they have
                belongs = (slots >= self._first_slots[k]) & (slots < self._first_slots[k + 1])
                informed = matrix.weights[~test(belongs)[belongs]]
                squares = informed.T @ informed + np.diag(~free[self._owners == k])
                uninformed[self._owners == k] = np.diag(np.linalg.pinv(squares, 1e-10) @ squares) < 1 - 1e-6
        return uninformed

    def respond(self, schedule: Trials, values: Floats, rng: np.random.Generator) -> Trials:
        return self.model.respond(schedule, self.slots_at(values), self.cells(schedule), rng)

    def predict(self, trials: Trials, values: Floats, runs: int, rng: np.random.Generator) -> Floats:
        return self.model.predict(trials, np.array(list(map(self.slots_at, values))), self.cells(trials), runs, rng)


class Designer:
    """Gives each participant a design. Those who have the same cells share one, even across jobs."""

    def __init__(self, spec: ModelSpec) -> None:
        self.model, self.settings, self._spec = spec.build(), spec.parameters, spec.model_dump_json()
        self._variables = factors_and_covariates(self.settings)
        self._items = item_variables(self.settings)
        self._is_universal = {*self._variables, *self._items} <= {MATCH} & self.model.built_in
        self._is_universal &= not names_matter(self.model, self._variables)
        self._last: Design | None = None

    def __call__(self, trials: Trials) -> tuple[Design, Trials]:
        """Returns the design, and the trials with their cells."""
        if self._last and self._is_universal:  # no trials can have any other cell than the one
            return self._last, Placed(trials | {CELL: np.zeros(len(next(iter(trials.values()))), np.int64)})
        table, cells = find_cells(self.model, self._variables, trials, self._items)
        if self.model.learned and self.model.learned.name in self._variables:
            table = _at_both_ends(table, self.model.learned)
        if (design := _designs.get(key := (self._spec, table.identity))) is None:
            design = Design(self.model, self.settings, table)
            if len(_designs) >= _KEPT_DESIGNS:
                _designs.clear()
            if table.grid.rows <= _KEPT_ROWS:
                _designs[key] = design
        self._last = design
        return design, Placed(trials | {CELL: cells})


def _at_both_ends(table: CellTable, learned: Learned) -> CellTable:
    """Lists the cells at one end of a learned variable, and then again at the other. Trials have the first."""
    grid = table.grid
    variables: dict[str, Factor | Floats] = {
        name: Factor(values.levels, np.tile(values.codes, 2)) if isinstance(values, Factor) else np.tile(values, 2)
        for name, values in grid.variables.items()
    }
    variables[learned.name] = np.repeat(np.array(learned.ends, dtype=float), grid.rows)
    grid = Grid(variables, grid.means | {learned.name: learned.reference}, 2 * grid.rows)
    return CellTable(grid, np.tile(table.answers, 2), table.by_name, np.tile(table.conditions, 2))
