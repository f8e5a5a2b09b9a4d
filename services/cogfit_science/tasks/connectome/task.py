"""The `connectome` task: each participant's edges, from an archive of scans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from cogfit_science.brain import atlas, edges, tangent
from cogfit_science.brain.scan_files import read_flattened, read_ids, read_scan
from cogfit_science.brain.scan_paths import Scans, find_scans
from cogfit_science.brain.scan_text import Scan
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import ReadOptions
from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.phrases import counted
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.connectome import cohort, figures, person
from cogfit_science.tasks.connectome.report import report_text
from cogfit_science.tasks.connectome.spec import ConnectomeSpec, Recipe
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task

MOST_REGIONS = 1200

_UNIT_BYTES, _UNIT_EDGES = 60e6, 2e6
_HELD_BYTES = 64e6
"""Combining holds so many bytes of the units' edges, and fetches the rest again to write them."""
_MATRICES = {"partial": ["pearson", "partial"], "pearson": ["pearson"], "tangent": ["pearson"], "matrix": ["matrix"]}
"""Each kind averages these matrices, and its units return the last."""
_ALMOST_ONE = 1 - 1e-15  # Fisher's z of a duplicated region must be finite.


def check(spec: ConnectomeSpec) -> None:
    if spec.kind == "tangent" and spec.fisher_z:
        raise InputError("Edges in tangent space are no correlations, and have no Fisher's z.", at=("fisher_z",))


def plan(spec: ConnectomeSpec, inputs: Inputs) -> tuple[ConnectomeSpec, Step]:
    check(spec)
    dataset = inputs.datasets["data"]
    if dataset.files is None:
        raise InputError("This dataset holds trials. Upload the scans in an archive of their own.", at=("data",))
    archive, read = dataset.files(), dataset.read if dataset.is_archive else ReadOptions()
    scan_paths = find_scans(archive, spec.files, matrices=spec.kind == "matrix")
    people = _people(archive, scan_paths)
    _, first_scans = next(_scans(archive, people[:1], read, compiled=False))
    path, scan = next(first_scans)
    regions = atlas.chosen(spec.atlas, inputs.datasets.get("atlas"))
    try:
        spec = _complete(spec, scan, regions)
        values, names = person.upright(spec, scan)
    except InputError as error:
        raise error.within(path) from None

    if regions is None:
        known, by_name = names or [str(k + 1) for k in range(values.shape[1])], bool(names)
    else:
        known = regions["region"].to_pylist()
        by_name = bool(names) and set(names or ()) <= set(known)
    if len(known) > MOST_REGIONS:
        raise InputError(f"There are {len(known):,} regions, and a job may have {MOST_REGIONS:,}.", at=("data",))
    table = atlas.bare(known) if regions is None else regions
    spec = spec.model_copy(update={"drop_networks": atlas.networks_named(table, spec.drop_networks, "drop_networks")})
    recipe = Recipe(
        known=known, is_atlas=regions is not None, by_name=by_name, regions=[], kept=[], ledoit_wolf=False, read=read
    )
    volumes = len(values) * len(people["files"][0].as_py())
    recipe = cohort.revised(spec, recipe, table, cohort.wanted(spec, table), volumes)
    person.measure(spec, recipe, "", [(path, scan)])  # A scan that does not suit the atlas is refused now.

    warnings = []
    if names and not by_name:
        warnings.append(
            f"The scans' regions ({listed(names, 3)}) are not named as the atlas's, and were matched in order."
        )
    if scan_paths.passed_over:
        warnings.append(
            f"{len(scan_paths.passed_over):,} files were not taken for scans ({listed(scan_paths.passed_over, 3)})."
        )
    carried = {
        "people": people,
        "atlas": table,
        "passed_over": pa.table({"file": pa.array(scan_paths.passed_over, pa.string())}),
    }
    files = len({path for paths in people["files"].to_pylist() for path in paths})
    what = "a matrix" if spec.kind == "matrix" else counted(len(values), "volume")
    ids = listed(people["participant"].to_pylist(), 3)
    reading = [
        f"Read {counted(files, 'file')} of {counted(len(people), 'participant')} ({ids}).",
        f"The first is {path[-150:]!r}, with {what} of {counted(len(known), 'region')}.",
    ]
    return spec, replace(_round(carried, recipe, warnings), reading=reading, counts={"participants": len(people)})


def _people(archive: Archive, scan_paths: Scans) -> pa.Table:
    """List each participant's files and their size. In a file of flattened matrices, `line` is their place."""
    sizes = archive.sizes
    if not scan_paths.flattened:
        files = list(scan_paths.files.values())
        weights = [sum(map(sizes.__getitem__, paths)) for paths in files]
        return pa.table({"participant": list(scan_paths.files), "files": files, "bytes": weights})
    path, ids = scan_paths.flattened.matrices, read_ids(archive, scan_paths.flattened.ids)
    with archive.open(path) as file:
        lines = sum(1 for line in iter(lambda: file.readline(1 << 27), b"") if line.strip())
        if not lines == len(ids) == len(set(ids)):
            raise InputError(
                f"It has {lines:,} matrices, but there are {len(ids):,} ids, {len(set(ids)):,} of them distinct."
            )
    weight = sizes[path] / len(ids) / 4  # A unit has to pass over the lines before its own, so it is made long.
    return pa.table({"participant": ids, "files": [[path]] * lines, "bytes": [weight] * lines, "line": range(lines)})


def _complete(spec: ConnectomeSpec, scan: Scan, regions: pa.Table | None) -> ConnectomeSpec:
    """Fill in the kind and the orientation, from the first scan."""
    kind = spec.kind or ("matrix" if person.is_matrix(scan) else "partial")
    if kind == "matrix":
        if spec.shrinkage not in ("auto", "none", 0):
            raise InputError("Matrices are taken as they are, and cannot be shrunk.", at=("shrinkage",))
        return spec.model_copy(update={"kind": kind})
    (rows, columns), side = scan.values.shape, spec.regions_in
    counted = scan.columns is None or all(name.lstrip("VX").isdecimal() for name in scan.columns)
    if side is None and regions is not None and len(regions) in (rows, columns):
        side = "columns" if columns == len(regions) else "rows"
    elif side is None and scan.rows and counted and not all(name.replace(".", "").isdecimal() for name in scan.rows):
        side = "rows"
    elif side is None and scan.columns is None and columns > rows:
        message = f"It has {rows} rows and {columns} columns, and no names."
        raise InputError(f"{message} Say whether the regions are in 'columns' or 'rows'.", at=("regions_in",))
    return spec.model_copy(update={"kind": kind, "regions_in": side or "columns"})


def _round(carried: Tables, recipe: Recipe, warnings: list[str]) -> Step:
    people = carried["people"]
    work = np.maximum(people["bytes"].to_numpy() / _UNIT_BYTES, len(recipe.kept) ** 2 / 2 / _UNIT_EDGES)
    bounds = [0, *(np.flatnonzero(np.diff((np.cumsum(work) - work) // 1)) + 1).tolist(), len(people)]
    units = [{"people": people[first:end], "recipe": recipe.table()} for first, end in pairwise(bounds)]
    return Step(warnings=warnings, units=units, carried=carried | {"recipe": recipe.table()})


def _scans(
    archive: Archive, people: pa.Table, read: ReadOptions, *, compiled: bool
) -> Iterator[tuple[str, Iterator[tuple[str, Scan]]]]:
    rows = people.to_pylist()
    if "line" in people.column_names:
        (path,), first = rows[0]["files"], rows[0]["line"]
        for row, scan in zip(rows, read_flattened(archive, path, first, first + len(rows)), strict=True):
            yield row["participant"], iter([(path, scan)])
    else:
        for row in rows:
            yield (
                row["participant"],
                ((path, read_scan(archive, path, read, compiled=compiled)) for path in row["files"]),
            )


def run(spec: ConnectomeSpec, unit: Tables, reach: Reach) -> Tables:
    assert spec.kind
    recipe, qualities, rows = Recipe.of(unit["recipe"]), [], []
    place = {name: k for k, name in enumerate(recipe.regions)}
    first, second = np.array([place[name] for name in recipe.kept])[edges.ends(len(recipe.kept))]
    pairs = first * len(place) + second
    sums = {kind: np.zeros(len(pairs)) for kind in _MATRICES[spec.kind]}
    for participant, scans in _scans(reach.files("data"), unit["people"], recipe.read, compiled=True):
        quality, matrices = person.measure(spec, recipe, participant, scans)
        qualities.append(vars(quality))
        by_kind = {kind: matrix.take(pairs) for kind, matrix in matrices.items()}
        for kind, row in by_kind.items():
            sums[kind] += row
        if by_kind:
            rows.append(by_kind[_MATRICES[spec.kind][-1]])
    values = np.reshape(rows, (-1, len(pairs)))
    values = np.arctanh(np.clip(values, -_ALMOST_ONE, _ALMOST_ONE)) if spec.fisher_z else values
    included = pa.array([row["participant"] for row in qualities if row["included"]], pa.string())
    return {
        "quality": pa.Table.from_pylist(qualities, cohort.QUALITY),
        "sums": pa.table(sums),
        "edges": pa.table({"participant": included, "edges": edges.as_lists(values)}),
    }


def combine(spec: ConnectomeSpec, results: Sequence[Tables], carried: Tables) -> Step:
    recipe, qualities = Recipe.of(carried["recipe"]), []
    sums: dict[str, Floats] = {}
    held, size = dict[int, Tables](), 0
    for number, result in enumerate(results):
        if (size := size + result["edges"].nbytes) < _HELD_BYTES:
            held[number] = result
        qualities += result["quality"].to_pylist()
        sums = {kind: sums.get(kind, 0) + result["sums"][kind].to_numpy() for kind in result["sums"].column_names}
    review = cohort.Review(spec, recipe, carried, qualities)
    if (needed := review.recipe()) != recipe:
        return _round(carried, needed, [])

    layout = review.layout()
    schema, means = edges.packed_schema(layout), review.means(layout.regions, sums)
    reference = means["pearson"].to_numpy() if spec.kind == "tangent" else None
    pieces = ((held.pop(number, None) or results[number])["edges"] for number in range(len(results)))
    batches = (_packed(batch, schema, reference) for piece in pieces for batch in piece.to_batches())
    tables = {
        "quality": review.quality(),
        "edges": pa.RecordBatchReader.from_batches(schema, batches),
        "regions": review.regions(),
        "mean_edges": means,
        "excluded": review.excluded(),
    }
    return Step(tables, review.warnings(), figures=list(TASK.figures))


def _packed(batch: pa.RecordBatch, schema: pa.Schema, reference: Floats | None) -> pa.RecordBatch:
    """Only everyone's scans together give the reference of the tangent space, so the edges are embedded here."""
    people, values = batch.columns
    embedded = [] if reference is None else [edges.as_lists(tangent.embed(edges.as_matrix(values), reference))]
    return pa.record_batch([people, *embedded, values], schema=schema)


TASK = Task(
    "connectome",
    "Correlates each participant's regional time series, or gathers ready-made matrices.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    takes_model=False,
    figures={"connectome": figures.connectome},
    tables=("quality", "edges", "regions", "mean_edges", "excluded"),
)
