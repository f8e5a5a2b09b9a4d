"""What an `effects` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.specs.fields import Count, Data, Source, TaskSpec, Text
from cogfit_science.specs.formulas import FormulaText
from cogfit_science.trials.roles import Column, Units
from cogfit_science.trials.spec import Select

Family = Literal["gaussian", "binomial", "gamma"]


class EffectsSpec(TaskSpec):
    task: Literal["effects"]
    data: Data
    """Any table, such as trials or a fit's estimates."""
    formula: FormulaText
    outcomes: Annotated[list[Text], Field(max_length=50)] = []
    """Columns, the roles `correct` and `rt`, or a fit's parameters. By default, all the parameters that vary."""
    reference: dict[Text, Text | Count] = {}
    """A factor's baseline; by default its first level, in natural order."""
    family: Family | dict[Text, Family] = {}
    """One family, or one for each outcome. The default is binomial for `correct`, gamma for `rt`, or else gaussian."""
    columns: dict[Text, Column] = {}
    units: Units = Units()
    select: Select = Select()

    def sources(self) -> dict[str, Source]:
        return {"data": Source.of(self.data)}
