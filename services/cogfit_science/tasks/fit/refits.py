"""What the tasks share that make a finished fit again: on some of its trials, or on simulated ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.design import Design
from cogfit_science.design.settings import Setting
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import METHODS, AnyMethod
from cogfit_science.numerics.arrays import Flags, Floats, Trials
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials import limits

_FEW_STARTS = 3


def for_estimates(fit: FitSpec) -> FitSpec:
    """Returns the spec without intervals, and with the posterior mode in place of a hierarchical method."""
    method = OptimiseSpec(starts=fit.model.build().starts) if METHODS[fit.method.name].joint else fit.method
    if isinstance(method, OptimiseSpec):
        method = method.model_copy(update={"intervals": False})
    return fit.model_copy(update={"method": method})


def alone(fit: FitSpec, estimates: pa.Table) -> FitSpec:
    """Returns the spec by which one person is fitted alone. A shared value stays at the study's estimate."""
    settings = dict(fit.model.parameters)
    for name, setting in settings.items():
        known = estimates.filter(pc.field("parameter") == name)["estimate"].drop_null()
        if setting.shared and not setting.varies and len(known):
            settings[name] = Setting(fixed=known[0].as_py())
    return for_estimates(fit).model_copy(update={"model": fit.model.model_copy(update={"parameters": settings})})


def quick(method: AnyMethod) -> OptimiseSpec:
    """Returns the method for data that the model made. These have few false peaks, so a few starts do."""
    chosen = method if isinstance(method, OptimiseSpec) else OptimiseSpec()
    return chosen.model_copy(update={"starts": min(chosen.starts or _FEW_STARTS, _FEW_STARTS), "intervals": False})


def subset(trials: Trials, kept: Flags, real: Trials) -> Trials:
    """Scores only the `kept` trials, and cuts them at their own slowest RT wherever the `real` ones were cut."""
    if "sets_cut" not in real:
        return trials | {"scored": kept}
    timed = kept & ~np.isnan(trials["rt"]) & np.isin(real["rt_max"], real["rt_max"][real["sets_cut"]])
    return limits.with_cuts(trials | {"scored": kept}, timed, limits.numbered([real["rt_max"]], len(kept)))


def named(design: Design, values: Floats) -> dict[str, Floats]:
    """Returns the values by their quantities' names. `values` has a row for each of the design's `names`."""
    return {
        quantity.name: values[row] for quantity, row in zip(design.quantities, design.rows, strict=True) if row >= 0
    }


def simulated(design: Design, real: Trials, values: Floats, rng: np.random.Generator) -> Trials:
    """Responds anew to the real trials."""
    schedule = limits.without_limits(real)
    return schedule | design.respond(schedule, values, rng)
