"""What a spec says of its trials: the columns, the groups and the filters."""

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
    """Whether the likelihood allows for that window. On by default, for models that can."""
    min_trials: Count = 0
    min_errors: Count = 0
    above_chance: Switch | None = omitted()
    """Whether to leave out those who fail a binomial test. On by default, for models that have one."""
    scope: Literal["group", "participant"] = "group"
    """What is left out when a group falls under a minimum or fails that test."""


class TrialsSpec(Spec):
    columns: dict[Text, Column] = {}
    """The column for each role. One left out is found under its own or a usual name; null means none."""
    units: Units = Units()
    by: Annotated[list[Text], Field(max_length=10)] = []
    """A group is a participant with one combination of these columns."""
    select: Select = Select()
    deadline: Deadline | Text | None = omitted()
    """In seconds, or a column. A trial with no response by then counts as slower than that."""
