"""The files in which the CONN toolbox keeps one person's regions in one condition."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cogfit_science.brain.scan_text import Scan

_NOT_A_REGION = re.compile(r"Gr[ae]y Matter|White Matter|CSF|Effect of .*|realignment|scrubbing|QC_.*")


def read(variables: Mapping[str, Any]) -> Scan | None:
    """Return nothing for a file that is not CONN's."""
    if not isinstance(names := variables.get("names"), list):
        return None
    if "Z" in variables:  # Its rows are sources. Its columns are targets, among which the sources are.
        targets = variables.get("names2", names)
        sources = [k for k, name in enumerate(names) if name in targets and not _NOT_A_REGION.fullmatch(name)]
        regions = [names[k] for k in sources]
        matrix = variables["Z"][np.ix_(sources, list(map(targets.index, regions)))]
        return Scan(matrix.astype(np.float64), regions, regions, is_fisher_z=True)
    if not isinstance(variables.get("data"), list):
        return None
    each = zip(names, variables["data"], strict=True)
    series = {name: values for name, values in each if np.ndim(values) == 1 and not _NOT_A_REGION.fullmatch(name)}
    values = np.column_stack(list(series.values())).astype(np.float64)
    # The file has every volume of the session, and the first weights are 0 for those outside its condition.
    if isinstance(weights := variables.get("conditionweights"), list):
        values = values[weights[0] > 0]
    return Scan(values, list(series))
