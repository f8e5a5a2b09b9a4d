"""Which parameters are estimated with the help of the whole study."""

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.settings import Settings
from cogfit_science.numerics.arrays import Flags


def needs_study(settings: Settings) -> bool:
    return any(setting.shared or setting.pooled for setting in settings.values())


def shared(design: Design) -> Flags:
    """Marks the design's free values that are the same for everyone."""
    by_parameter = [bool(matrix.setting.shared) for matrix in design.matrices]
    flags: Flags = np.repeat(by_parameter, [len(matrix.basis) for matrix in design.matrices]) & design.free
    return flags
