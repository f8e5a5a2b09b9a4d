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
    """This is the id of an archive of scans, or of one scan."""
    kind: Literal["partial", "pearson", "tangent", "matrix"] | None = None
    """The default is `partial` for time series, and `matrix`, which takes them as they are, for matrices."""
    shrinkage: Literal["auto", "none", "ledoit_wolf"] | Annotated[Number, Field(ge=0, lt=1)] = "auto"
    """`auto` shrinks everyone's partial correlations if anyone's would be unsound without, and always for `tangent`."""
    fisher_z: Switch = False
    atlas: AtlasSpec | None = omitted()
    """The atlas is `power2011`, or a table of regions with their networks and coordinates."""
    drop_networks: Annotated[list[Text], Field(max_length=100)] = []
    """These networks' edges are left out, after partialling on all the regions."""
    files: Text | None = omitted()
    """Scans are the files that match this, such as `{participant}/rest_*.txt`. By default they are worked out."""
    regions_in: Literal["columns", "rows"] | None = omitted()
    """This is for time series without names, and is needed if they have no atlas and more columns than rows."""

    def sources(self) -> dict[str, Source]:
        atlas = {} if self.atlas is None or self.atlas == POWER else {"atlas": Source.of(self.atlas)}
        return {"data": Source.of(self.data), **atlas}


class Recipe(BaseModel):
    """The regions and the shrinkage depend on everyone's scans. The first round guesses them from one."""

    known: list[str]
    """These are the atlas's regions, or else the first scan's."""
    is_atlas: bool
    by_name: bool
    regions: list[str]
    """Correlations are computed over these regions."""
    kept: list[str]
    """The edges between these regions are stored."""
    ledoit_wolf: bool
    read: ReadOptions

    def table(self) -> pa.Table:
        return pa.table({"json": [self.model_dump_json()]})

    @classmethod
    def of(cls, table: pa.Table) -> Recipe:
        return cls.model_validate_json(table["json"][0].as_py())
