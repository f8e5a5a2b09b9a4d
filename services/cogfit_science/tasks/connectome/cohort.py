"""What only everyone's scans together can settle: which regions and people stay, and whether to shrink."""

import hashlib
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.brain import atlas, edges
from cogfit_science.brain.correlation import VOLUMES_PER_REGION
from cogfit_science.numerics.arrays import Floats
from cogfit_science.people import gaps
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.connectome.spec import ConnectomeSpec, Recipe
from cogfit_science.tasks.protocol import Tables

QUALITY = pa.schema(
    {
        "participant": pa.string(),
        "included": pa.bool_(),
        "n_runs": pa.int64(),
        "n_volumes": pa.int64(),
        "shrinkage": pa.float64(),
        "asymmetry": pa.float64(),
        "duplicates": pa.string(),
        "usable": pa.list_(pa.string()),
        "unusable": pa.list_(pa.string()),
        "is_sound": pa.bool_(),
    }
)
_SYMMETRIC = 1e-4


def _outside_dropped(spec: ConnectomeSpec, regions: pa.Table) -> list[str]:
    return [row["region"] for row in regions.to_pylist() if row["network"] not in spec.drop_networks]


def wanted(spec: ConnectomeSpec, regions: pa.Table) -> list[str]:
    """Partial correlations are taken over all the regions, even those whose edges are then dropped."""
    return list(regions["region"].to_pylist()) if spec.kind == "partial" else _outside_dropped(spec, regions)


def revised(spec: ConnectomeSpec, recipe: Recipe, table: pa.Table, regions: list[str], volumes: int) -> Recipe:
    """Return the recipe for other regions, with a guess at the shrinkage from the fewest `volumes` that anyone has."""
    stored = set(_outside_dropped(spec, table))
    kept = [name for name in regions if name in stored]
    if len(kept) < 2:
        raise InputError(
            f"Under two regions are left. {gaps.RULE}", at=("drop_networks" if spec.drop_networks else "data",)
        )
    few = spec.kind == "partial" and volumes < VOLUMES_PER_REGION * len(regions)
    shrinks = spec.shrinkage == "ledoit_wolf" or (spec.shrinkage == "auto" and (few or spec.kind == "tangent"))
    return recipe.model_copy(update={"regions": regions, "kept": kept, "ledoit_wolf": shrinks})


class Review:
    """What one round's results show, given the recipe that it `used`."""

    def __init__(self, spec: ConnectomeSpec, used: Recipe, carried: Tables, people: list[dict[str, Any]]) -> None:
        self.spec, self.used, self.carried, self.people = spec, used, carried, people
        self._shrinks_by_need = spec.shrinkage == "auto" and spec.kind == "partial"
        seen = dict.fromkeys(name for person in people for name in person["usable"] + person["unusable"])
        self.table = carried["atlas"] if used.is_atlas else atlas.bare(list(dict.fromkeys(used.known) | seen))
        self.wanted = np.array(wanted(spec, self.table), dtype=object)
        usable = (set(person["usable"]) for person in people)
        self.missing = np.array([[name not in names for name in self.wanted] for names in usable], dtype=bool)
        self.whole, self.present = gaps.complete(self.missing)
        if not self.whole.any():
            raise InputError(f"Everyone lacks some region. {gaps.RULE}", at=("data",))

    def recipe(self) -> Recipe:
        """Return the recipe that the cohort calls for. If it is the one that was used, the job is done."""
        whole = [person for person, stays in zip(self.people, self.whole, strict=True) if stays]
        if (regions := self.wanted[self.present].tolist()) != self.used.regions:
            return revised(self.spec, self.used, self.table, regions, min(person["n_volumes"] for person in whole))
        if self._shrinks_by_need and (needed := not all(p["is_sound"] for p in whole)) != self.used.ledoit_wolf:
            return self.used.model_copy(update={"ledoit_wolf": needed})
        if not any(person["included"] for person in whole):
            raise InputError(
                f"Nobody's {self.spec.kind} edges can be computed. {next(iter(self._reasons().values()))}",
                at=("shrinkage",),
            )
        return self.used

    def layout(self) -> edges.Layout:
        recipe = {
            "kind": self.spec.kind,
            "fisher_z": self.spec.fisher_z,
            "shrinkage": "ledoit_wolf" if self.used.ledoit_wolf else self.spec.shrinkage,
            "regions": hashlib.sha256(str(sorted(self.used.regions)).encode()).hexdigest(),
        }
        recipe["shrinkage"] = 0 if recipe["shrinkage"] in ("auto", "none") else recipe["shrinkage"]
        return edges.Layout(self.table.filter(pc.is_in(self.table["region"], pa.array(self.used.kept))), recipe)

    def _reasons(self) -> dict[str, str]:
        """Return the reason for each participant who is left out."""
        reasons = {}
        for person, lacks in zip(self.people, self.missing & self.present, strict=True):
            if lacks.any():
                reasons[person["participant"]] = f"Flat, incomplete or absent: {listed(self.wanted[lacks], 10)}."
            elif not person["included"]:
                cause = f"{person['n_volumes']:,} volumes for {len(self.used.regions):,} regions"
                cause += f", with the duplicates {person['duplicates']}" if person["duplicates"] else ""
                reasons[person["participant"]] = f"The correlations have no inverse ({cause}). Use shrinkage."
        return reasons

    def quality(self) -> pa.Table:
        table = pa.Table.from_pylist(self.people, QUALITY).drop_columns(["usable", "unusable", "is_sound"])
        table = table.drop_columns(
            ["n_volumes", "shrinkage", "duplicates"] if self.spec.kind == "matrix" else "asymmetry"
        )
        lacking = [", ".join(self.wanted[lacks]) or None for lacks in self.missing]
        files = ["; ".join(paths) for paths in self.carried["people"]["files"].to_pylist()]
        return table.append_column("unusable_regions", pa.array(lacking, pa.string())).append_column("files", [files])

    def regions(self) -> pa.Table:
        names, lacking = self.table["region"].to_pylist(), dict(zip(self.wanted, self.missing.sum(axis=0), strict=True))
        kept, stored = set(self.used.kept), set(_outside_dropped(self.spec, self.table))
        statuses = ["kept" if n in kept else "unusable" if n in stored else "network dropped" for n in names]
        counts = pa.array([lacking.get(name) for name in names], pa.int64())
        return self.table.append_column("status", [statuses]).append_column("n_unusable", counts)

    def means(self, regions: pa.Table, sums: Mapping[str, Floats]) -> pa.Table:
        first, second = (regions["region"].take(end) for end in edges.ends(len(regions)))
        count = sum(person["included"] for person in self.people)
        return pa.table(
            {"region_1": first, "region_2": second, **{kind: total / count for kind, total in sums.items()}}
        )

    def excluded(self) -> pa.Table:
        rows = [{"participant": name, "reason": reason} for name, reason in self._reasons().items()]
        rows += [{"region": name, "reason": "Over 10% of the people lack it."} for name in self.wanted[~self.present]]
        rows += [
            {"file": path, "reason": "Not taken for a scan."}
            for path in self.carried["passed_over"]["file"].to_pylist()
        ]
        return pa.Table.from_pylist(
            rows, pa.schema(dict.fromkeys(("participant", "region", "file", "reason"), pa.string()))
        )

    def warnings(self) -> list[str]:
        warnings, people = [], [person for person in self.people if person["included"]]
        if not self.present.all():
            dropped = self.wanted[~self.present]
            warnings.append(f"{len(dropped):,} regions are dropped for everyone ({listed(dropped)}). {gaps.RULE}")
        if reasons := self._reasons():
            who = " ".join(f"{quoted(name)}: {reason}" for name, reason in islice(reasons.items(), 10))
            more = " The table 'excluded' has the rest." * (len(reasons) > 10)
            warnings.append(f"{len(reasons):,} of {len(self.people):,} people are left out. {who}{more}")
        unsound = [person["participant"] for person in self.people if not person["is_sound"]]
        why = f"{len(unsound):,} people ({listed(unsound, 3)}) have under {VOLUMES_PER_REGION} volumes a region"
        why += ", or regions that nearly determine each other"
        if self.used.ledoit_wolf and self._shrinks_by_need:
            amounts = [person["shrinkage"] for person in people]
            warnings.append(
                f"{why}, so everyone's correlations are shrunk (Ledoit-Wolf, {min(amounts):.3f} to {max(amounts):.3f})."
            )
        elif unsound and self.spec.shrinkage in ("none", 0):
            warnings.append(f"{why}, so their unshrunk partial correlations are mostly noise.")
        if twins := [f"{quoted(p['participant'])}: {p['duplicates']}" for p in self.people if p["duplicates"]]:
            warnings.append(f"{len(twins):,} people have duplicated regions ({'; '.join(twins[:3])}).")
        if uneven := [p["participant"] for p in people if (p["asymmetry"] or 0) > _SYMMETRIC]:
            most = max(person["asymmetry"] for person in people)
            warnings.append(
                f"{len(uneven):,} people's matrices ({listed(uneven, 5)}) are asymmetric, "
                f"by up to {most:.3g}. Their two triangles were averaged."
            )
        return warnings
