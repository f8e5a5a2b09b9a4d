"""Which results a bundle may hold when its data are left out.

Many results repeat the data: a fit's `trials`, a connectome's `edges`, the observed outcomes among `predictions`, and
the figures and reports that show them. So only what is named here is kept, and a new table is withheld until it is.
"""

from typing import NamedTuple

import pyarrow as pa


class Results(NamedTuple):
    tables: tuple[str, ...] = ()
    figures: tuple[str, ...] = ()


_OF_A_REGRESSION = Results(
    (
        *("summary", "weights", "cv", "path", "confounds", "networks", "network_pairs", "reference", "repeats"),
        *("baselines", "differences", "sites", "permutations"),
    ),
    ("scores", "cv", "pattern", "brain"),
)
WITHOUT_OBSERVATIONS = {
    "fit": Results(
        (
            *("estimates", "coefficients", "fits", "goodness", "correlations", "pooled", "sampler", "densities"),
            *("population", "population_sds", "population_correlations", "population_cells"),
            *("item_effects", "items", "learner_rates"),
        ),
        (
            *("estimates", "checks", "quantiles", "race", "diffusion", "learning", "forgetting"),
            *("forest", "predictive", "trace", "bayes_factors"),
        ),
    ),
    "simulate": Results(),
    "recover": Results(("recovery", "population"), ("errors",)),
    "importance": Results(("ranking", "importance"), ("importance",)),
    "compare": Results(("comparison", "across_people")),
    "contrast": Results(("contrasts", "densities"), ("bayes_factors",)),
    "reliability": Results(("reliability",), ("reliability",)),
    "power": Results(("power", "credit", "population", "studies"), ("power",)),
    "effects": Results(("effects", "models", "random_sds")),
    "connectome": Results(("regions", "mean_edges"), ("connectome",)),
    "regress": _OF_A_REGRESSION,
    "lasso": _OF_A_REGRESSION,
    "predict": Results(("summary",)),
}
"""These hold estimates, or figures over all the participants, and nothing that was observed of one person."""


def labels_people(estimates: pa.Table) -> bool:
    """Says whether a fit's rows are labelled by something that differs only between people, such as a diagnosis."""
    for factor in estimates.column_names[1 : estimates.column_names.index("parameter")]:
        labelled = estimates.select(["participant", factor]).drop_null()
        pairs = labelled.group_by(["participant", factor], use_threads=False).aggregate([])
        if len(pairs) == len(pairs["participant"].unique()) and len(pairs[factor].unique()) > 1:
            return True
    return False
