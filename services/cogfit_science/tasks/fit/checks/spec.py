"""What a spec says of a fit's checks."""

from typing import Annotated

from pydantic import Field

from cogfit_science.specs.fields import Spec, Switch, Text, omitted


class Checks(Spec):
    by: Annotated[list[Text], Field(max_length=10)] | None = omitted()
    """The table `checks` is split by these columns; by default, those in `by` and the formulas' factors."""
    skip: Switch | None = omitted()
    """Whether to make no checks, which about halves the time of quick fits. Their tables then have no numbers."""
