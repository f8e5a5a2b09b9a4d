"""What a `connectome` job asks for, and the recipe by which one round of its units meets that."""

from typing import Annotated, Literal

import pyarrow as pa
from pydantic import BaseModel, Field

from cogfit_science.brain.atlas import POWER, AtlasSpec
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.fields import Number, Source, Switch, TaskSpec, Text, omitted


class ConnectomeSpec(TaskSpec):
    task: Literal["connectome"]
    data: Text
    """The id of an archive of scans, or of one scan."""
    kind: Literal["partial", "pearson", "matrix"] | None = None
    """By default `partial` for time series, and `matrix`, which takes them as they are, for matrices."""
    shrinkage: Literal["auto", "none", "ledoit_wolf"] | Annotated[Number, Field(ge=0, lt=1)] = "auto"
    """`auto` shrinks everyone's partial correlations if anyone's would be unsound without."""
    fisher_z: Switch = False
    atlas: AtlasSpec | None = omitted()
    """`power2011`, or a table of regions with their networks and coordinates."""
    drop_networks: Annotated[list[Text], Field(max_length=100)] = []
    """Their edges are left out, after partial correlations have been taken over all the regions."""
    files: Text | None = omitted()
    """Which files are scans, such as `{participant}/rest_*.txt`. By default this is worked out."""
    regions_in: Literal["columns", "rows"] | None = omitted()
    """For time series without names. By default the atlas tells, or else the shorter side if that is the columns."""

    def sources(self) -> dict[str, Source]:
        atlas = {} if self.atlas is None or self.atlas == POWER else {"atlas": Source.of(self.atlas)}
        return {"data": Source.of(self.data), **atlas}


class Recipe(BaseModel):
    """The regions and the shrinkage depend on everyone's scans. The first round guesses them from one."""

    known: list[str]
    """The atlas's regions, or else the first scan's."""
    is_atlas: bool
    by_name: bool
    regions: list[str]
    """Those over which correlations are computed."""
    kept: list[str]
    """Those whose edges are stored."""
    ledoit_wolf: bool
    read: ReadOptions

    def table(self) -> pa.Table:
        return pa.table({"json": [self.model_dump_json()]})

    @classmethod
    def of(cls, table: pa.Table) -> "Recipe":
        return cls.model_validate_json(table["json"][0].as_py())
