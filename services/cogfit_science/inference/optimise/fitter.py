"""Makes one fit: sets up the compiled search, and turns its results into estimates and statuses."""

import math

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.optimise.intervals import Intervals
from cogfit_science.inference.optimise.objective import Objective, converted, points_inside
from cogfit_science.inference.optimise.search import Peak, peak_at, search
from cogfit_science.inference.protocol import Fit, IntervalKind, Status, Summary
from cogfit_science.inference.statuses import Doubts, judge
from cogfit_science.likelihoods.protocol import Likelihood, UnfittableError
from cogfit_science.numerics.arrays import Flags, Floats, Trials, scored
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_density import Coefficients

_LOWER, _UPPER = range(2)


class Optimiser:
    def __init__(self, design: Design, *, starts: int, intervals: IntervalKind, moved: Flags | None = None) -> None:
        """It moves the design's free parameters, or only those of them that are marked as `moved`."""
        self.design, self.starts, self.intervals = design, starts, intervals
        self.values = np.array([setting.fixed for setting in design.settings.values()], dtype=float)
        self.free = np.flatnonzero(design.free if moved is None else moved)
        free = [design.parameters[k] for k in self.free]
        n, settings = len(free), [design.settings[p.name] for p in free]
        self.names = [p.name for p in free]
        self.links = np.array([p.link for p in free], dtype=np.int64)
        self.bounds = np.array([setting.bounds for setting in settings], dtype=float).reshape(n, 2)
        # A bound that the user set is meant; a default one at an open end only ends the search.
        self.open_ends = np.array([p.open_ends for p in free], dtype=bool).reshape(n, 2) & (
            self.bounds == np.array([p.bounds for p in free]).reshape(n, 2)
        )
        coefficients = [setting.prior.coefficients if setting.prior else Coefficients() for setting in settings]
        self.priors = np.array(coefficients, dtype=float).reshape(n, len(Coefficients._fields))
        self.log_prior_constant = sum(
            s.prior.log_constant(s.bounds) if s.prior and s.bounds else math.nan for s in settings
        )

        self.profiler = Intervals(design, self.free, self.open_ends, calibrated=intervals != "asymptotic")
        self.rows = np.concatenate([self.free, len(self.values) + np.arange(len(design.derived))])
        """The place in the design's `names` of each of the search's quantities."""

    def __call__(self, trials: Trials, rng: np.random.Generator) -> Fit:
        likelihood = self.likelihood(trials)
        starts = likelihood.starts(self.starts if len(self.free) else 1, rng)
        return self.fit(likelihood, self.objective(likelihood), starts, Doubts())

    def likelihood(self, trials: Trials) -> Likelihood:
        if (count := scored(trials).sum()) <= len(self.free):
            raise UnfittableError(f"Too few trials: {count}, for {len(self.free)} free parameters.")
        return self.design.likelihood(trials)

    def fit(self, likelihood: Likelihood, objective: Objective, starts: Floats, known: Doubts) -> Fit:
        """`starts` are rows of all the parameters, and the doubts that are `known` are of those not moved here."""
        n, points, costs = len(self.free), points_inside(objective, starts), np.empty(len(starts))
        best, converged = search(objective, points, costs)
        if not math.isfinite(costs[best]):
            raise UnfittableError("Some trials are impossible under the fixed values and bounds.")

        x, ends = points[best], np.full((2, len(self.rows)), math.nan)
        if self.intervals and n:
            trial_count = likelihood.pointwise.places.shape[1]
            x, converged, ends = self.profiler(objective, points, costs, best, converged, trial_count)
        peak = peak_at(objective, x, len(self.rows))
        is_flat = (self.open_ends & (peak.losses < 1e-3)).any(axis=1)
        doubts = Doubts(
            on_bound=self._named((x <= objective.lower) | (x >= objective.upper)),
            flat=self._named(is_flat | likelihood.uninformed(self.design.free)[self.free]),
            prior_led=self._named(peak.prior_shares > 0.5),
        )
        statuses, message = judge(self.design, doubts.joined(known))
        if not converged:
            message = " ".join(filter(None, ["The search did not converge; try more starts.", message]))
        summary, values = self._summarise(objective, peak, ends, statuses)
        return Fit(
            summary,
            values,
            statuses,
            peak.loglik,
            converged,
            message,
            log_prior=peak.log_prior + self.log_prior_constant,
            log_det_curvature=peak.log_det_curvature,
        )

    def _summarise(
        self, objective: Objective, peak: Peak, ends: Floats, statuses: list[Status]
    ) -> tuple[Summary, Floats]:
        """Returns the summary, without the numbers that the statuses rule out, and the values of all the parameters."""
        columns = np.full((4, len(statuses)), math.nan)
        summary = Summary(*columns)
        summary.estimate[: len(self.values)] = objective.values
        columns[:, self.rows] = peak.estimates, self.profiler.standard_errors(peak, ends), *ends
        columns[np.abs(columns) < 1e-90] = 0  # The square link has a floor just above 0.
        values = summary.estimate[: len(self.values)].copy()
        for row, status in enumerate(statuses):
            if status == "unidentified":
                columns[:, row] = math.nan
            elif status in ("fixed", "at_bound"):
                summary.se[row] = math.nan
        return summary, values

    def _named(self, flags: Flags) -> set[str]:
        return {name for name, flag in zip(self.names, flags.tolist(), strict=True) if flag}

    def objective(self, likelihood: Likelihood) -> Objective:
        bounds, least = self.bounds.copy(), self.values.copy()
        least[self.free] = bounds[:, _LOWER]
        for k in np.flatnonzero(least >= likelihood.ceilings):
            need = f"These trials need {self.design.names[k]} below {likelihood.ceilings[k]:.4g}"
            raise UnfittableError(f"{need}, but the spec keeps it at {least[k]:g} or more.")
        bounds[:, _UPPER] = np.minimum(bounds[:, _UPPER], likelihood.ceilings[self.free])
        lower, upper = converted(Link.linked, self.links, bounds.T)
        return Objective(
            loglik=self.design.kernels.loglik,
            derived=self.design.kernels.derived,
            data=likelihood.data,
            free=self.free,
            links=self.links,
            lower=lower,
            upper=upper,
            scales=likelihood.scales[self.free],
            priors=self.priors,
            values=self.values.copy(),
            d_values=np.empty(len(self.values)),
            selector=self.design.selector.copy(),
        )
