"""`ml` and `map`: the peak of the likelihood, alone or times the priors."""

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from cogfit_science.design.design import Design
from cogfit_science.design.model import Model
from cogfit_science.inference.method import Method, OnlyRound
from cogfit_science.reporting.phrases import counted
from cogfit_science.specs.fields import Count, Spec, Switch

if TYPE_CHECKING:
    from cogfit_science.inference.optimise.fitter import Optimiser


class OptimiseSpec(Spec):
    name: Literal["map", "ml"] = "map"
    starts: Annotated[Count, Field(ge=1, le=1000)] | None = None
    """How many starting points each fit descends from. By default, the model's own number."""
    intervals: Switch | Literal["asymptotic"] = True
    """Whether to compute 95% profile-likelihood intervals.

    `asymptotic` takes the cut-off 1.96 throughout, and standard errors from the curvature.
    """


def _start(spec: OptimiseSpec) -> OnlyRound:
    @lru_cache(16)
    def optimiser(design: Design) -> Optimiser:
        from cogfit_science.inference.optimise.fitter import Optimiser

        return Optimiser(design, starts=spec.starts or design.model.starts, intervals=spec.intervals)

    return OnlyRound(lambda design, trials, rng: optimiser(design)(trials, rng))


def _evaluations(spec: OptimiseSpec) -> int:
    assert spec.starts
    return 50 * spec.starts + 900 * bool(spec.intervals)


def _complete(spec: OptimiseSpec, model: Model) -> OptimiseSpec:
    return spec.model_copy(update={"starts": spec.starts or model.starts})


def _describe(spec: OptimiseSpec) -> str:
    criterion = "maximum likelihood" if spec.name == "ml" else "their posterior mode"
    profiled = "likelihood" if spec.name == "ml" else "posterior"
    intervals = f", with 95% profile-{profiled} intervals" if spec.intervals else ""
    starts = counted(spec.starts or 0, "start")
    return f"Parameters were estimated for each fit separately by {criterion}, from {starts}{intervals}."


MAP = Method("map", "The posterior mode, under weak priors.", True, _start, _evaluations, _describe, _complete)
ML = Method("ml", "Maximum likelihood.", False, _start, _evaluations, _describe, _complete)
