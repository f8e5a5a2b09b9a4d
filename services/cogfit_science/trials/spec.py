"""What a spec says of its trials: the columns, the fits and the filters."""

import math
from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from cogfit_science.specs.fields import Count, Number, Range, Spec, Switch, Text, Value, omitted
from cogfit_science.trials.roles import Column, Units


class Bounds(Spec):
    """A range of numbers, ends included."""

    min: Number | None = omitted()
    max: Number | None = omitted()

    @property
    def ends(self) -> tuple[float, float]:
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max


_Wanted = Annotated[
    Annotated[list[Value], Field(min_length=1, max_length=10_000), Tag("a list")] | Annotated[Bounds, Tag("a range")],
    Discriminator(lambda given: "a range" if isinstance(given, dict | Bounds) else "a list"),
]
Where = Annotated[dict[Text, _Wanted], Field(max_length=50)]


Deadline = Annotated[Number, Field(ge=0.01, le=3600)]


class Select(Spec):
    where: Where = {}
    """Keep the rows in which each of these columns holds one of its values, or a number in its range."""
    keep: list[Literal["practice", "copies"]] | None = omitted()
    """These trials count too, though they would be left out unasked."""
    rt: Range | None = None
    """Keep RTs within this window, in seconds, ends included."""
    renormalize: Switch | None = omitted()
    """If true, the likelihood allows for the window `rt`. It is on by default; false also turns `infer_limits` off."""
    infer_limits: Switch | None = omitted()
    """If true, the likelihood also allows for unstated trimming and timeouts. It is on by default."""
    min_trials: Count = 0
    min_errors: Count = 0
    above_chance: Switch | None = omitted()
    """If true, those who fail a binomial test are left out. It is on by default, for models that have one."""
    scope: Literal["group", "participant"] = "group"
    """If a fit is under a minimum or at chance, `group` leaves out that fit, and `participant` all of theirs."""


class TrialsSpec(Spec):
    columns: dict[Text, Column] = {}
    """This names the column for each role. One left out is found under its own or a usual name; null means none."""
    units: Units = Units()
    by: Annotated[list[Text], Field(max_length=10)] = []
    """Each participant gets a fit for each combination of these columns."""
    select: Select = Select()
    deadline: Deadline | Text | None = omitted()
    """The deadline is in seconds, or names a column. A trial with no response by then counts as slower than that."""
