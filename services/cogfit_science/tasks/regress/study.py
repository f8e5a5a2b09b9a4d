"""All that a job's units and rounds know of its sample, but for the features' values."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.people.covariates import numbered
from cogfit_science.regression import terms
from cogfit_science.regression.confounds import adjusted
from cogfit_science.tasks.protocol import Tables


class Target(NamedTuple):
    name: str
    classes: list[str] | None
    """The first is coded 0, and the second 1."""
    mean: float
    is_baseline: bool = False
    """A baseline is a measure of behaviour, which is predicted only to be set beside a fitted parameter."""


@dataclass(frozen=True)
class Study:
    ids: list[str]
    names: pa.Array
    """These are the features'."""
    targets: list[Target]
    outcomes: Floats
    """Each target has a row."""
    confounds: terms.Values
    families: Ints
    site: str | None
    """The levels of this confound are held out whole."""
    regions: pa.Table | None
    ends: Ints | None
    notes: dict[str, Any]
    """These are stored with the weights, for `predict`."""

    @property
    def is_tangent(self) -> bool:
        return bool(self.notes["recipe"] and self.notes["recipe"]["kind"] == "tangent")

    @property
    def asked(self) -> list[Target]:
        return [target for target in self.targets if not target.is_baseline]

    @cached_property
    def sites(self) -> Ints | None:
        return numbered(self.confounds[self.site]) if self.site else None

    @cached_property
    def adjusted(self) -> Floats:
        """These are the outcomes, less what the confounds explain over everyone."""
        confounds = terms.coded(self.confounds, len(self.ids))
        return np.array([adjusted(outcome, confounds) for outcome in self.outcomes])

    def tables(self) -> Tables:
        ends = {} if self.ends is None else {"first": self.ends[0], "second": self.ends[1]}
        about = {"targets": self.targets, "site": self.site, "notes": self.notes}
        return {
            "people": pa.table({"id": self.ids, "family": self.families}),
            "names": pa.table({"feature": self.names, **ends}),
            "outcomes": pa.table({str(k): outcome for k, outcome in enumerate(self.outcomes)}),
            "about": pa.table({"json": [json.dumps(about)]}),
            **({"confounds": pa.table(self.confounds)} if self.confounds else {}),
            **({} if self.regions is None else {"regions": self.regions}),
        }

    @classmethod
    def of(cls, tables: Tables) -> Study:
        about, names = json.loads(tables["about"]["json"][0].as_py()), tables["names"]
        confounds = tables.get("confounds", pa.table({}))
        return cls(
            ids=tables["people"]["id"].to_pylist(),
            names=names["feature"].combine_chunks(),
            targets=[Target(*target) for target in about["targets"]],
            outcomes=np.array([column.to_numpy() for column in tables["outcomes"].columns]),
            confounds={name: confounds[name].to_numpy() for name in confounds.column_names},
            families=tables["people"]["family"].to_numpy(),
            site=about["site"],
            regions=tables.get("regions"),
            ends=np.array([names[end].to_numpy() for end in ("first", "second")]) if "regions" in tables else None,
            notes=about["notes"],
        )
