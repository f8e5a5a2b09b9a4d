"""One person's scans, from their files to their edges."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cogfit_science.brain import correlation
from cogfit_science.brain.scan_text import Scan
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.connectome.spec import ConnectomeSpec, Recipe

_LEAST_VOLUMES = 3
_DUPLICATE = 1 - 1e-10
_PICK = "Leave out what is not a scan of this kind with the field files."


@dataclass
class Quality:
    """One participant's row of the table `quality`, with what the review of the cohort needs besides."""

    participant: str
    n_runs: int = 0
    n_volumes: int = 0
    usable: list[str] = field(default_factory=list)
    """These regions are usable in every run."""
    unusable: list[str] = field(default_factory=list)
    duplicates: str | None = None
    asymmetry: float | None = None
    shrinkage: float | None = None
    is_sound: bool = True
    """If true, the partial correlations would do without shrinkage."""
    included: bool = False


def is_matrix(scan: Scan) -> bool:
    named = scan.rows and scan.columns and sorted(scan.rows) == sorted(scan.columns)
    return bool(named) or correlation.looks_like_matrix(scan.values)


def upright(spec: ConnectomeSpec, scan: Scan) -> tuple[Floats, list[str] | None]:
    """Return the values with the regions in columns, and the regions' names."""
    values, columns, rows, _ = scan
    if spec.kind == "matrix":
        if values.shape[0] != values.shape[1]:
            raise InputError(f"It has {values.shape[0]} rows and {values.shape[1]} columns, so is no matrix. {_PICK}")
        if rows and columns and rows != columns and sorted(rows) == sorted(columns):
            values = values[[rows.index(name) for name in columns]]
        return values, columns or rows
    if is_matrix(scan):
        raise InputError("It holds a matrix, not a time series. Take matrices as they are, with the kind 'matrix'.")
    return (values.T, rows) if spec.regions_in == "rows" else (values, columns)


def _named(recipe: Recipe, values: Floats, names: list[str] | None) -> list[str]:
    if names and recipe.by_name:
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"More than one region is named {listed(twice, 5)}.")
        strange = set(names) - set(recipe.known)
        if strange and (recipe.is_atlas or 2 * len(strange) > len(names)):
            source = "the atlas" if recipe.is_atlas else "the first scan"
            raise InputError(f"It has regions that {source} lacks: {listed(sorted(strange), 5)}. {_PICK}")
        return names
    if values.shape[1] != len(recipe.known):
        source = "the atlas" if recipe.is_atlas else "the first scan"
        message = f"It has {values.shape[1]} regions, but {source} has {len(recipe.known)}"
        raise InputError(f"{message}, and there are no names to align them by. {_PICK}")
    return recipe.known


def measure(
    spec: ConnectomeSpec, recipe: Recipe, participant: str, scans: Iterable[tuple[str, Scan]]
) -> tuple[Quality, dict[str, Floats]]:
    """Return the quality, and a matrix of each kind over the recipe's regions, unless the person lacks one of those."""
    quality, pool = Quality(participant), correlation.Pool(len(recipe.regions), for_ledoit_wolf=recipe.ledoit_wolf)
    total, usable_runs = np.zeros((len(recipe.regions),) * 2), Counter[str]()
    for path, scan in scans:
        try:
            values, names = upright(spec, scan)
            names = _named(recipe, values, names)
        except InputError as error:
            raise error.within(path) from None
        if spec.kind == "matrix":
            values, asymmetry = correlation.symmetric(values)
            bad, quality.asymmetry = correlation.unusable_in_matrix(values), max(asymmetry, quality.asymmetry or 0)
            if spec.fisher_z and (scan.is_fisher_z or np.nan_to_num(np.abs(values)).max() > 1):
                message = "It is from CONN or has values beyond 1, so they may be Fisher's z already."
                raise InputError(message, at=("fisher_z",)).within(path)
        else:
            censored = correlation.censored(values)
            values = values[~censored] if censored.any() else values
            bad = correlation.unusable_series(values) if len(values) >= _LEAST_VOLUMES else np.ones(len(names), bool)
            quality.n_volumes += len(values)
        quality.n_runs += 1
        usable_runs.update(dict(zip(names, (~bad).tolist(), strict=True)))
        if all(usable_runs[name] == quality.n_runs for name in recipe.regions):
            place = {name: k for k, name in enumerate(names)}
            order = [place[name] for name in recipe.regions]
            if spec.kind == "matrix":
                total += values[np.ix_(order, order)]
            else:
                pool.add(values if names == recipe.regions else values[:, order])

    quality.usable = [name for name, runs in usable_runs.items() if runs == quality.n_runs]
    quality.unusable = [name for name, runs in usable_runs.items() if runs < quality.n_runs]
    if not set(quality.usable).issuperset(recipe.regions):
        return quality, {}
    matrices = {"matrix": total / quality.n_runs} if spec.kind == "matrix" else _correlate(spec, recipe, pool, quality)
    quality.included = bool(matrices)
    return quality, matrices


def _correlate(spec: ConnectomeSpec, recipe: Recipe, pool: correlation.Pool, quality: Quality) -> dict[str, Floats]:
    pearson = pool.pearson()
    if np.count_nonzero(are_equal := np.abs(pearson) > _DUPLICATE) > len(pearson):
        pairs = np.argwhere(np.triu(are_equal, 1))
        quality.duplicates = ", ".join(f"{recipe.regions[a]} = {recipe.regions[b]}" for a, b in pairs[:10])
    given = 0.0 if isinstance(spec.shrinkage, str) else spec.shrinkage
    quality.shrinkage = shrinkage = pool.ledoit_wolf() if recipe.ledoit_wolf else given
    if spec.kind == "pearson":
        return {"pearson": correlation.shrunk(pearson, shrinkage)}
    if spec.kind == "tangent":  # A matrix without an inverse has no logarithm either.
        return {} if pool.partial(shrinkage)[0] is None else {"pearson": correlation.shrunk(pearson, shrinkage)}
    partial, quality.is_sound = pool.partial(shrinkage)
    if shrinkage and spec.shrinkage == "auto" and quality.is_sound:
        _, quality.is_sound = pool.partial(0)
    return {} if partial is None else {"pearson": pearson, "partial": partial}
