"""The typical person of a fit, whom a model's figure of its process shows."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.parameters import Parameter


def median_values(parameters: Iterable[Parameter], estimates: pa.Table) -> dict[str, float]:
    """Takes each parameter's median over all fits and cells, or its typical value if nobody has an estimate."""
    medians = {}
    for parameter in parameters:
        known = estimates["estimate"].filter(pc.equal(estimates["parameter"], parameter.name)).drop_null()
        medians[parameter.name] = float(np.median(known)) if len(known) else parameter.typical
    return medians
