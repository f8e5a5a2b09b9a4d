"""Finds the parameter whose formula should take a column that the model leaves out.

A large effect that is left out distorts every estimate, so nothing at those estimates can say where it belongs. A few
of the fits are therefore made again, once for each parameter, and the best AIC wins. To keep that quick, the column is
reduced to two levels: where it raises the residuals, and where it lowers them.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.model import MATCH
from cogfit_science.design.settings import Setting
from cogfit_science.inference import registry
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.trials.tables import from_table

_FIT, _PLACE, _HALF = " fit", " place", "higher.residuals"
_FITS, _MOST_TRIALS = 4, 600
_QUICK = OptimiseSpec(intervals=False, starts=2)


class Remedy(NamedTuple):
    parameter: str | None = None
    formula: str | None = None


def sample(trials: pa.Table, fits: Ints, places: Ints, has_history: bool) -> pa.Table:
    """Sets aside the trials of a few fits from across the job. Only those that have `places` can count."""
    screened = np.unique(fits[places >= 0])
    parts = []
    for fit in np.unique(screened[np.arange(_FITS) * len(screened) // _FITS]):
        rows = np.flatnonzero((fits == fit) & (has_history | (places >= 0)))
        if len(rows) > _MOST_TRIALS and not has_history:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_TRIALS, replace=False))
        parts.append(rows)
    rows = np.concatenate(parts)
    return trials.take(rows).append_column(_FIT, pa.array(fits[rows])).append_column(_PLACE, pa.array(places[rows]))


def remedy(model: AnyModel, sampled: pa.Table, term: str, is_higher: Flags) -> Remedy:
    """`is_higher` is by place. There is no remedy if these fits cannot tell the parameters apart."""
    trials = from_table(sampled)
    trials[_HALF] = np.where(is_higher[trials[_PLACE]], "yes", "no").astype(object)
    trials["scored"] = scored(trials) & (trials[_PLACE] >= 0)
    names = [name for name, setting in model.parameters.items() if (setting.free or setting.varies) and name != "lapse"]
    merits = np.array([_merits(model, name, trials) for name in names])
    is_usable = np.isfinite(merits).any(axis=0) if names else np.zeros(0, dtype=bool)
    if not is_usable.any():
        return Remedy()
    best = names[int(merits[:, is_usable].sum(axis=1).argmax())]
    return Remedy(best, _with_term(model.parameters[best], term))


def _merits(model: AnyModel, name: str, trials: Trials) -> Floats:
    """Returns minus half of each fit's AIC, or minus infinity for one that cannot be made or has only one level."""
    setting, fits = model.parameters[name], np.unique(trials[_FIT])
    changed = {name: setting.model_copy(update={"formula": _with_term(setting, _HALF)})}
    merits = np.full(len(fits), -np.inf)
    try:
        model, method = registry.resolve(model.model_copy(update={"parameters": model.parameters | changed}), _QUICK)
        attempt = Attempts(resolution.resolve_design(model, trials)[0], method)
    except InputError:
        return merits
    for k, fit in enumerate(fits):
        person = {key: column[trials[_FIT] == fit] for key, column in trials.items()}
        has_both = len(set(person[_HALF][person["scored"]])) > 1
        if has_both and isinstance(made := attempt(person, np.random.default_rng(0)), Fitted):
            merits[k] = made.fit.loglik - made.design.free.sum()
    return merits


def _with_term(setting: Setting, term: str) -> str:
    term = f"{MATCH} * {term}" if MATCH in setting.terms.kinds else term
    is_replaced = setting.terms.terms in ((), ((MATCH,),)) and not setting.terms.items
    return f"~ {term}" if is_replaced else f"{setting.formula} + {term}"
