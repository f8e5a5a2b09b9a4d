"""The tables beside a folder's trials that have a row for each participant."""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.stack import with_points
from cogfit_science.files.table import Dataset
from cogfit_science.trials.roles import PARTICIPANT, named_like
from cogfit_science.trials.sheet import Sheet

_MOST_CELLS = 1_000_000


def _ids(table: Dataset) -> str | None:
    """In a table with RTs, a column named just `id` more likely numbers the trials."""
    names = named_like(Sheet(table), PARTICIPANT)
    is_bare = names and names[0].casefold() == "id" and any(map(cells.names_an_rt, table.columns))
    return names[0] if names and not is_bare else None


def has_a_row_each(table: Dataset) -> bool:
    return bool((ids := _ids(table)) and pc.count_distinct(table.cells[ids]).as_py() == len(table.cells))


def merge(tables: Mapping[str, Dataset]) -> tuple[dict[str, list[str]], set[str]]:
    """Return one table of the people, and the paths that went into it. A name that recurs is its first table's."""
    people, used = defaultdict[str, dict[str, str]](dict), set[str]()
    for path, table in tables.items():
        if has_a_row_each(table) and len(table.cells) * len(table.columns) <= _MOST_CELLS:
            used.add(path)
            ids = table.cells[str(id_column := _ids(table))].to_pylist()
            for name in (name for name in table.columns if name not in (id_column, "participant")):
                texts = with_points(table.cells[name]) if table.read.decimal == "," else table.cells[name]
                for id, text in zip(ids, texts.to_pylist(), strict=True):
                    people[id].setdefault(name, text)
    names = dict.fromkeys(name for person in people.values() for name in person)
    if not names or len(names) * len(people) > _MOST_CELLS:
        return {}, set()
    return {"participant": list(people)} | {
        name: [row.get(name, "") for row in people.values()] for name in names
    }, used
