"""A model of choices whose parameters follow a learning rule. The rule's parameters are fitted along with the rest.

    slots -> the rule's states -> a row of parameters for each trial (`rows`) -> the model's own likelihood

Each of these is a kernel that calls the next, and takes the gradient back through itself.

A simulated person learns from their own responses, so each trial depends on those before it. All the trials are
nevertheless simulated at once, again and again on the same random numbers, with the states that the last pass's
responses gave. The first k trials are right after k passes. Few are needed, since one changed response is soon
forgotten, and the pass that changes nothing is exactly what one trial after another would give.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cogfit_science.design.model import Model
from cogfit_science.likelihoods.chances import Queries
from cogfit_science.likelihoods.protocol import Cells, Likelihood
from cogfit_science.models.learning import rows as at
from cogfit_science.models.learning.rows import Mixing, Rows
from cogfit_science.models.learning.rule import History, Rule
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.numerics.links import Link

TABLE = "learning"

_ENOUGH_DRAWS = 20_000


def with_rule(model: Model, rule: Rule) -> Model:
    links = [parameter.formula_link for parameter in rule.parameters]
    learner = _Learner(model, rule, Mixing(rule.variable.ends, links, rule.added_to))
    return replace(
        model,
        references=(*model.references, *rule.references),
        trials=rule.trials,
        parameters=rule.parameters,
        learned=rule.variable,
        kernels=lambda: model.kernels()._replace(loglik=rule.kernel()),
        likelihood=learner.likelihood,
        effort=lambda sizes: model.effort(sizes) + sizes,
        history_effort=rule.effort,
        schedule=rule.schedule,
        respond=learner.respond,
        predict=learner.predict,
        chances=learner.chances,
        covariates=rule.covariates,
        checked_by=(rule.checked_by,),
        favours_responses=model.favours_responses or bool(rule.feedback),
        tables=learner.tables,
        table_names=(TABLE,),
        columns=rule.columns,
        rates=rule.rates,
    )


@dataclass(frozen=True)
class _Learner:
    model: Model
    """It knows nothing of the rule."""
    rule: Rule
    mixing: Mixing

    def likelihood(self, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Likelihood:
        history, slots, is_timed = self._history(trials, cells), cells.size, _has_time(trials)
        rows = Rows(self.mixing, history.states, cells, scored(trials))
        inner = self.model.likelihood(_taken(trials, is_timed), fixed, rows.cells.take(is_timed))
        prefix = np.append(history.data, rows.data(inner.sources, self.model.kernels().loglik))
        added = self.rule.parameters[len(self.model.parameters) :]
        typical = np.array([parameter.typical for parameter in added])

        def starts(count: int, rng: np.random.Generator) -> Floats:
            points = inner.starts(count, rng)
            factors = np.append(np.ones((1, len(added))), rng.uniform(0.3, 1.7, (count - 1, len(added))), axis=0)
            of_rule = (typical * factors).reshape(count, *[1] * (points.ndim - 2), len(added))
            return np.concatenate([points, np.broadcast_to(of_rule, (*points.shape[:-1], len(added)))], axis=-1)

        return Likelihood(
            data=np.append(prefix, inner.data),
            scales=np.append(inner.scales, [0.15 if p.link == Link.IDENTITY else 0.5 for p in added]),
            ceilings=inner.ceilings[:slots],
            starts=starts,
            pointwise=inner.pointwise.shifted(len(prefix)),
            uninformed=lambda free: inner.uninformed(np.pad(free & ~rows.is_mixed, (0, rows.size - slots)))[:slots],
        )

    def chances(self, trials: Trials, values: Floats, cells: Cells, queries: Queries) -> Floats:
        by_trial, trial_cells = self._by_trial(trials, values, cells, np.isin(range(len(cells.of)), queries.trials))
        return self.model.chances(_taken(trials, _has_time(trials)), by_trial, trial_cells, queries)

    def respond(self, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
        if not self.rule.feedback:
            (by_trial,), trial_cells = self._by_trial(schedule, values[None], cells, counted := scored(schedule))
            trials = self.model.respond(schedule, by_trial, trial_cells, rng)
            blanks = {"rt": np.array(np.nan), "correct": np.array(False), "response": np.array(None)}
            return trials | {name: np.where(counted, trials[name], blanks[name]) for name in blanks if name in trials}
        feedback, seed = self.rule.feedback(schedule, rng), rng.integers(2**62)
        trials = feedback(self.model.respond(schedule, values, cells, np.random.default_rng(seed)))
        for _ in cells.of:
            (by_trial,), trial_cells = self._by_trial(trials, values[None], cells, np.ones(len(cells.of), dtype=bool))
            last, trials = trials, self.model.respond(schedule, by_trial, trial_cells, np.random.default_rng(seed))
            trials = feedback(trials)
            is_same = (np.array_equal(last[name], trials[name]) for name in trials.keys() & {"response", "correct"})
            if all(is_same) and np.array_equal(np.isnan(last["rt"]), np.isnan(trials["rt"])):
                break
        return trials

    def predict(self, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator) -> Floats:
        """Where responses make the history, each run has its own."""
        counted, seed, means = scored(trials), rng.integers(2**62), []
        histories = min(runs, -(-_ENOUGH_DRAWS // len(counted))) if self.rule.feedback else 1
        for row in values:
            rng = np.random.default_rng(seed)
            for _ in range(histories):
                lived = self.respond(trials, row, cells, rng) if self.rule.feedback else trials
                by_trial, trial_cells = self._by_trial(lived, row[None], cells, counted)
                scored_trials, draws = _taken(trials, counted), -(-runs // histories)
                means.append(self.model.predict(scored_trials, by_trial, trial_cells.take(counted), draws, rng))
        return np.reshape(means, (len(values), histories, -1)).mean(axis=1)

    def tables(self, trials: Trials, values: Floats, cells: Cells) -> dict[str, Trials]:
        history = self._history(trials, cells)
        rows = Rows(self.mixing, history.states, cells, np.zeros(len(cells.of), dtype=bool))
        (states,) = self._read(history, rows, values[None], history.first_state + np.arange(history.states.size))
        outcomes = {"scored": scored(trials), "correct": trials["correct"], "rt": trials["rt"]}
        return {TABLE: self.rule.table(trials, cells, states) | outcomes}

    def _history(self, trials: Trials, cells: Cells) -> History:
        from cogfit_science.models.learning import rows_kernel

        return self.rule.history(trials, cells, rows_kernel.loglik.address)

    def _by_trial(self, trials: Trials, values: Floats, cells: Cells, among: Flags) -> tuple[Floats, Cells]:
        """Returns the values and the cells with which the model can treat the trials `among` some as independent."""
        history = self._history(trials, cells)
        rows = Rows(self.mixing, history.states, cells, among)
        return self._read(history, rows, values, len(history.data) + at.HEADER + np.arange(rows.size)), rows.cells

    def _read(self, history: History, rows: Rows, values: Floats, places: Ints) -> Floats:
        """Runs the kernels short of the likelihood, and returns what they leave at some places of their data."""
        from cogfit_science.numerics.batches import evaluate_each

        return evaluate_each(self.rule.kernel(), values, np.append(history.data, rows.data()), places)


def _has_time(trials: Trials) -> Flags:
    """Marks the rows that have an RT, or else count as omissions. The rest are only history."""
    marks: Flags = ~np.isnan(trials["rt"]) | scored(trials)
    return marks


def _taken(trials: Trials, rows: Flags) -> Trials:
    return trials if rows.all() else {name: column[rows] for name, column in trials.items()}
