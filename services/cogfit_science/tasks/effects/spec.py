"""What an `effects` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.people import join
from cogfit_science.specs.fields import Count, Data, Source, Switch, TaskSpec, Text, omitted
from cogfit_science.specs.formulas import Coding, FormulaText, parse
from cogfit_science.trials.roles import Column, Units
from cogfit_science.trials.spec import Select

Family = Literal["gaussian", "binomial", "gamma"]


class EffectsSpec(TaskSpec):
    task: Literal["effects"]
    data: Data
    """Any table, such as trials or a fit's estimates."""
    people: join.PeopleTable | None = omitted()
    """A table with a row for each participant, whose columns can stand in the formula and in filters."""
    formula: FormulaText
    random: FormulaText | None = None
    """The effects that differ between people; by default, all that the design supports. `~ 1` is the classical model,
    which has an intercept alone and takes effects and variances to be the same for everyone."""
    outcomes: Annotated[list[Text], Field(max_length=50)] = []
    """Columns, the roles `correct` and `rt`, or a fit's parameters. By default, all the parameters that vary."""
    by: Annotated[list[Text], Field(max_length=20)] | None = None
    """Each combination of these columns is tested on its own. By default, each cell or term of a parameter is."""
    adjust: Switch = True
    """Whether to allow for what a fit does to its estimates: the bias of unequal trial counts, and shrinkage."""
    reference: dict[Text, Text | Count] = {}
    """A factor's baseline; by default its first level, in natural order."""
    coding: Coding | None = omitted()
    """With `sum`, the intercept is the mean over the levels, and a term is a level's distance from it."""
    family: Family | dict[Text, Family] = {}
    """One family, or one for each outcome. The default is binomial for `correct`, gamma for `rt`, or else gaussian."""
    columns: dict[Text, Column] = {}
    units: Units = Units()
    select: Select = Select()

    @property
    def is_classical(self) -> bool:
        return self.random is not None and not parse(self.random).terms

    def sources(self) -> dict[str, Source]:
        return {"data": Source.of(self.data)} | ({join.SOURCE: Source.of(self.people.data)} if self.people else {})
