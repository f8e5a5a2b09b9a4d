"""What an `effects` job warns of."""

from collections.abc import Iterable

from cogfit_science.specs.errors import listed
from cogfit_science.tasks.effects.reader import parameter_of
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fit import caveats
from cogfit_science.tasks.protocol import Result, Tables
from cogfit_science.trials.sheet import Sheet

_UNADJUSTED = (
    "These estimates came without their job, so they are tested as they stand. Unequal numbers of trials, or a large "
    'effect on another parameter, can then give false effects. Give {"job": …, "table": "estimates"} as the data.'
)
_ADJUSTED = {
    "matched_trials": "The estimates of {} rest on unequal numbers of trials, and so are unequally biased. They were "
    "tested on refits to subsets of matching size.",
    "withheld": "Not tested, since the prior sets most of the estimates at some levels and fewer at others: {}. Give "
    "such a parameter one value for all levels, with formulas in place of by.",
    "separate_fits": "The hierarchical fit's population lacks these effects on {}, so each participant was fitted "
    "again alone. With the effects in the fit's formulas, the test would use that population.",
}


def on_estimates(sheet: Sheet, parent: Result | None, outcomes: Iterable[str]) -> list[str]:
    parameters = [parameter_of(sheet, name) for name in outcomes] if caveats.holds_estimates(sheet) else []
    return [text for name in parameters for text in caveats.on_prior(sheet, name) + caveats.on_anchor(parent, name)]


def on_download(spec: EffectsSpec, sheet: Sheet, parent: Result | None) -> list[str]:
    """Warns of a fit's table that comes without its job, whose trials the adjustments would need."""
    is_of_a_fit = caveats.holds_estimates(sheet) and {"se", "status"} <= set(sheet.dataset.columns)
    return [_UNADJUSTED] if spec.adjust and parent is None and is_of_a_fit else []


def on_models(spec: EffectsSpec, tables: Tables) -> list[str]:
    models, warnings = tables["models"].to_pylist(), []
    for adjustment, text in _ADJUSTED.items():
        if adjusted := [row["outcome"] for row in models if adjustment in (row["adjustment"] or "")]:
            warnings.append(text.format(listed(adjusted)))
    if failed := [row["outcome"] for row in models if not row["converged"]]:
        cause = "as happens when a level has only yeses or only noes"
        warnings.append(
            f"The models of {listed(failed)} have no proper maximum, {cause}, so their effects are not tested."
        )
    explained = {*failed, *(row["outcome"] for row in models if "withheld" in (row["adjustment"] or ""))}
    effects = tables["effects"].to_pylist()
    if untested := [row["term"] for row in effects if row["p"] is None and row["outcome"] not in explained]:
        terms = listed(dict.fromkeys(untested))
        warnings.append(f"Not tested, since one participant's rows decide them or nobody differs in them: {terms}.")
    # Only the classical model's tests depend on this SD.
    if spec.is_classical and (singular := [row["outcome"] for row in models if row["participant_sd"] == 0]):
        warnings.append(
            f"Participants differ no more than by chance in {listed(singular)}, so their SD is 0 (a singular fit)."
        )
    return warnings
