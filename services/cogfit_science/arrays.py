"""Names for the array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Trials = dict[str, NDArray[Any]]
"""An array of one length for each role, such as `rt` and `correct`."""
