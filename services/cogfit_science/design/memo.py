"""Lets a model work something out once for a person, though the fit, its checks and its tables all ask for it."""

from collections.abc import Callable, Hashable
from typing import Any, cast

from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Trials


class Placed(dict[str, NDArray[Any]]):
    """A person's trials in one design. What they keep is freed with them, and a copy with other columns has none."""

    def __init__(self, trials: Trials) -> None:
        super().__init__(trials)
        self.kept = dict[Hashable, Any]()


def once[T](trials: Trials, key: Hashable, make: Callable[[], T]) -> T:
    """The `key` must hold all that the result depends on, apart from the trials and their design."""
    if not isinstance(trials, Placed):
        return make()
    if key not in trials.kept:
        trials.kept[key] = make()
    return cast(T, trials.kept[key])
