"""What a spec says of its trials: the columns, the fits and the filters."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.specs.fields import Count, Number, Range, Spec, Switch, Text, Value, omitted
from cogfit_science.trials.roles import Column, Units

Where = Annotated[dict[Text, Annotated[list[Value], Field(min_length=1, max_length=10_000)]], Field(max_length=50)]


Deadline = Annotated[Number, Field(ge=0.01, le=3600)]


class Select(Spec):
    where: Where = {}
    """Keep the rows in which each of these columns holds one of its values."""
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
