"""A hierarchical fit's population beside that of the people who were simulated.

Each person's true terms u_i follow from their true values. The true means mu are the least-squares solution of
u_i = E_i mu, and a true SD is that of the residuals. The symbols are those of `inference.bayes.population`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design
from cogfit_science.inference.bayes.population import Population
from cogfit_science.numerics.arrays import Floats

_KEPT = ("estimate", "se", "lower", "upper", "status")
_ROUNDING = 1e-9


def tabulate(
    population: Population, people: Sequence[tuple[Design, Floats]], fitted: Mapping[str, pa.Table], trials: int
) -> pa.Table:
    """Takes each person's design and true values, and the method's tables."""
    terms, expected = map(np.array, zip(*(_terms(population, *person) for person in people), strict=True))
    means = np.linalg.lstsq(np.concatenate(expected), terms.ravel())[0]
    residuals = (terms - expected @ means)[:, : len(population.varying)] @ population.varying_to_formulas.T
    truths = {"mean": population.to_formulas @ means, "sd": residuals.std(axis=0, ddof=1)}
    scales, parts = {term.parameter.name: term.parameter.formula_link.name.lower() for term in population.terms}, []
    for (statistic, truth), table in zip(truths.items(), (fitted["population"], fitted["population_sds"]), strict=True):
        labels = {"trials": [trials] * len(table), "parameter": table["parameter"], "term": table["term"]}
        labels |= {"statistic": [statistic] * len(table), "scale": [scales[p] for p in table["parameter"].to_pylist()]}
        truth = np.where(np.abs(truth) < _ROUNDING, 0, truth)
        covered = (table["lower"].to_numpy() <= truth) & (truth <= table["upper"].to_numpy())
        numbers = {"truth": truth} | {name: table[name] for name in _KEPT}
        # An SD of 0 is beyond any interval's reach, so it is not scored.
        parts.append(
            pa.table(labels | numbers | {"covered": pa.array(covered, mask=(truth == 0) & (statistic == "sd"))})
        )
    return pa.concat_tables(parts)


def _terms(population: Population, design: Design, values: Floats) -> tuple[Floats, Floats]:
    """Returns u and E, in those directions that the person's cells settle."""
    offsets, weights, expected = population.basis(design)
    parameters = [matrix.parameter for matrix in design.matrices for _ in matrix.basis]
    linked = [
        parameter.formula_link.linked(np.clip([value], *parameter.formula_link.inside(parameter.bounds)))
        for parameter, value in zip(parameters, values, strict=True)
    ]
    inverse = np.linalg.pinv(weights)
    return inverse @ (np.concatenate(linked) - offsets), inverse @ weights @ expected
