"""Fits one group: sets up the compiled search, and turns its results into estimates and statuses."""

import math

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.optimise.objective import Objective
from cogfit_science.inference.optimise.profile import profile
from cogfit_science.inference.optimise.search import describe, evaluate, search
from cogfit_science.inference.protocol import Fit
from cogfit_science.inference.statuses import Evidence, judge
from cogfit_science.likelihoods.protocol import Likelihood, UnfittableError
from cogfit_science.numerics.arrays import Flags, Floats, Trials, scored
from cogfit_science.numerics.links import Link


class Optimiser:
    def __init__(self, design: Design, *, starts: int, intervals: bool) -> None:
        self.design, self.starts, self.intervals, settings = design, starts, intervals, design.settings
        self.values = np.array([setting.fixed for setting in settings.values()], dtype=float)
        self.free = np.flatnonzero(design.free)
        free = [design.parameters[k] for k in self.free]
        self.names = [p.name for p in free]
        self.links = np.array([p.link for p in free], dtype=np.int64)
        self.logs, self.squares = self.links == Link.LOG, self.links == Link.SQUARE
        self.bounds = np.array([settings[p.name].bounds for p in free], dtype=float).reshape(-1, 2)
        # A bound that the user set is meant; a default one at an open end only ends the search.
        self.limits = np.array([p.open_ends for p in free], dtype=bool).reshape(-1, 2) & (
            self.bounds == np.array([p.bounds for p in free]).reshape(-1, 2)
        )
        priors = [settings[p.name].prior for p in free]
        self.priors = np.array([p.coefficients if p else (0,) * 5 for p in priors], dtype=float).reshape(-1, 5)

        n = len(free)
        self.sources = [[j for j, name in enumerate(self.names) if name in d.of] for d in design.derived]
        # A monotone function of one free parameter takes that parameter's interval, and needs no profile.
        joint = [n + d for d, sources in enumerate(self.sources) if len(sources) > 1]
        self.profiled = np.array([*range(n), *joint], dtype=np.int64)
        self.forks = np.flatnonzero([p.forks for p in free])
        self.rows = np.concatenate([self.free, len(self.values) + np.arange(len(design.derived))])

    def __call__(self, trials: Trials, rng: np.random.Generator) -> Fit:
        n, count = len(self.free), scored(trials).sum()
        if count <= n:
            raise UnfittableError(f"Too few trials: {count}, for {n} free parameters.")
        likelihood = self.design.likelihood(trials)
        objective = self._objective(likelihood)
        points = self._linked(likelihood.starts(self.starts if n else 1, rng)[:, self.free])
        margin = 1e-3 * np.minimum(objective.scales, objective.upper - objective.lower)
        points = np.ascontiguousarray(np.clip(points, objective.lower + margin, objective.upper - margin))
        costs = np.empty(len(points))
        best, converged = search(objective, points, costs)
        if not math.isfinite(costs[best]):
            raise UnfittableError("Some trials are impossible under the fixed values and bounds.")

        x, found = points[best], np.full((4, len(self.rows)), math.nan)
        if self.intervals and n:
            x, converged, found[2:] = self._intervals(objective, points, costs, best, converged)
        shares, losses = np.empty(n), np.empty((n, 2))
        loglik = describe(objective, x, found[0], found[1], shares, losses)
        numbers = np.full((len(self.values) + len(self.sources), 4), math.nan)
        numbers[: len(self.values), 0] = self.values
        numbers[self.rows] = found.T
        numbers[np.abs(numbers) < 1e-90] = 0  # the square link's floor
        values = numbers[: len(self.values), 0].copy()

        evidence = Evidence(
            on_bound=self._named((x <= objective.lower) | (x >= objective.upper)),
            flat=self._named(
                (self.limits & (losses < 1e-3)).any(axis=1) | likelihood.uninformed(self.design.free)[self.free]
            ),
            prior_led=self._named(shares > 0.5),
        )
        statuses, message = judge(self.design, evidence)
        for row, status in enumerate(statuses):
            if status == "unidentified":
                numbers[row] = math.nan
            elif status in ("fixed", "at_bound"):
                numbers[row, 1] = math.nan
        if not converged:
            message = " ".join(filter(None, ["The search did not converge; try more starts.", message]))
        return Fit(numbers, values, statuses, loglik, converged, message)

    def _named(self, flags: Flags) -> set[str]:
        return {name for name, flag in zip(self.names, flags.tolist(), strict=True) if flag}

    def _linked(self, values: Floats) -> Floats:
        values = values.copy()
        values[:, self.logs] = np.log(values[:, self.logs])
        values[:, self.squares] **= 2
        return values

    def _natural(self, points: Floats) -> Floats:
        points = points.copy()
        points[:, self.logs] = np.exp(points[:, self.logs])
        points[:, self.squares] **= 0.5
        return points

    def _objective(self, likelihood: Likelihood) -> Objective:
        bounds, least = self.bounds.copy(), self.values.copy()
        least[self.free] = bounds[:, 0]
        for k in np.flatnonzero(least >= likelihood.ceilings):
            need = f"These trials need {self.design.names[k]} below {likelihood.ceilings[k]:.4g}"
            raise UnfittableError(f"{need}, but the spec keeps it at {least[k]:g} or more.")
        bounds[:, 1] = np.minimum(bounds[:, 1], likelihood.ceilings[self.free])
        lower, upper = np.ascontiguousarray(self._linked(bounds.T))
        return Objective(
            *self.design.kernels, likelihood.data, self.free, self.links, lower, upper, likelihood.scales[self.free],
            self.priors, self.values.copy(), np.empty(len(self.values)), self.design.selector.copy(),
        )  # fmt: skip

    def _intervals(
        self, objective: Objective, peaks: Floats, costs: Floats, best: int, converged: bool
    ) -> tuple[Floats, bool, Floats]:
        """The peak, whether it converged, and the lower and upper ends, which are NaN where open."""
        n = len(self.free)
        ends, edges = np.empty((len(self.profiled), 2)), np.empty((len(self.profiled), 2, n))
        for tries_left in reversed(range(6)):
            lowest = profile(objective, self.profiled, self.forks, peaks, costs, ends, edges)
            if lowest[-1] > costs[best] - 0.01 or not tries_left:
                break
            # A profile has come upon a higher peak than any start did.
            better, cost = np.array([lowest[:-1]]), np.empty(1)
            _, converged = search(objective, better, cost)
            peaks, costs, best = np.vstack([peaks, better]), np.append(costs, cost), len(costs)

        found = np.full((2, len(self.rows)), math.nan)
        ends[:n] = np.clip(ends[:n], objective.lower[:, None], objective.upper[:, None])
        found[:, self.profiled] = ends.T
        found[:, :n] = self._natural(found[:, :n])
        # An end is open if one of the quantity's own parameters ran into the limit of the search.
        stopped = (edges <= objective.lower) & self.limits[:, 0] | (edges >= objective.upper) & self.limits[:, 1]
        for d, sources in enumerate(self.sources):
            if len(sources) == 1:
                (j,) = sources
                values = [evaluate(objective, n + d, np.where(np.arange(n) == j, end, peaks[best])) for end in ends[j]]
                found[:, n + d] = np.where(stopped[j, :, j], math.nan, values)[np.argsort(values)]
        if stopped.any():
            for row, index in enumerate(self.profiled):
                own = [index] if index < n else self.sources[index - n]
                found[stopped[row][:, own].any(axis=1), index] = math.nan
        return peaks[best], converged, found
