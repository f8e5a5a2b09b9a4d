"""Refits the halves with one parameter shared, to see whether that makes the others more reliable.

Sharing is dear, so it is tried on only as many people and splits as it takes to see a rise that is worth having.
"""

import math
from collections.abc import Sequence

import numpy as np

from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Tables
from cogfit_science.tasks.reliability import halves

MOST_PEOPLE = 400
_LEAST_PAIRS_OF_HALVES = 100


def units(fit: FitSpec, fits: Tables, splits: int, parameters: Sequence[str]) -> list[Tables]:
    """Tries each of the parameters in turn. A lone one has no other to mend."""
    if len(parameters) < 2:
        return []
    fits = _of_some_people(fits)
    tried = range(min(splits, math.ceil(_LEAST_PAIRS_OF_HALVES / len(fits["keys"]))))
    return [unit for name in parameters for unit in halves.units(fit, fits, tried, name)]


def _of_some_people(fits: Tables) -> Tables:
    """Keeps all the fits of people who are spread evenly through the study."""
    people = fits["keys"]["participant"].combine_chunks().dictionary_encode()
    chosen = np.linspace(0, len(people.dictionary) - 1, MOST_PEOPLE).round()
    is_kept = np.isin(people.indices.to_numpy(), chosen)
    by_fit = {name: fits[name].filter(is_kept) for name in ("keys", "sizes", "places")}
    return fits | by_fit | {"trials": fits["trials"].filter(is_kept.repeat(finished.sizes(fits)))}
