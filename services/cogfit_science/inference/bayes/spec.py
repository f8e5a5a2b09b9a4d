"""What a spec can say to the method `bayes`."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.fields import Count, Number, Spec, Switch, Text

WARM_UP = 50
"""A chain needs few draws of warm-up of its own, since it starts from the one that all chains share."""
MOST_STEPS = 64
"""A draw takes at most this many steps, which bounds the time."""
MOST_VALUES = 50_000_000
TARGET_ACCEPT = 0.8


class BayesSpec(Spec):
    name: Literal["bayes"]
    chains: Annotated[Count, Field(ge=2, le=16)] = 4
    draws: Annotated[Count, Field(ge=50, le=20_000)] = 750
    """How many draws each chain makes after its warm-up."""
    target_accept: Annotated[Number, Field(ge=0.5, le=0.999)] = TARGET_ACCEPT
    retries: Annotated[Count, Field(le=5)] = 3
    """How often a run that has not converged is made longer or, if it is far off, tuned and made again."""
    effects: Annotated[dict[Text, Prior], Field(max_length=200)] = {}
    """Normal priors on the population means of terms, such as `B:emphasis[speed]`."""
    sds: Annotated[dict[Text, Annotated[Number, Field(ge=1e-4, le=1e4)]], Field(max_length=200)] = {}
    """The scales of the half-normal priors on the population SDs, by parameter or term, such as `v:(1 | item)`."""
    constant: Annotated[list[Text], Field(max_length=200)] = []
    """The terms, such as `B:emphasis[speed]`, that are the same in everyone, and so have a mean but no SD."""
    correlations: Switch = True
    lkj: Annotated[Number, Field(ge=1, le=1000)] = 2
    """The shape of the prior on the correlations. Larger values favour small ones."""
    between: Annotated[list[Text], Field(max_length=50)] | None = None
    """The formulas' variables that differ only between people. It is filled in from the data."""
