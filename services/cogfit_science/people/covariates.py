"""What a table of people says of confounds and families, when a user only names its columns."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Ints
from cogfit_science.people.table import People

_CODED = re.compile(r"(factor|numeric)\((.+)\)")
_CODE = "(id|no|nr|num|number|code)?"
_SITE = re.compile(f"(mri|scan|study|imaging)?(site|scanner|center|centre|batch|cohort|study|coil){_CODE}")
_FAMILY = re.compile(f"(rel)?(fam|family|household|twinpair|pair|sibship){_CODE}|fid|motherid")
_FEW_VALUES, _PEOPLE_A_VALUE = 12, 8
_LEAST_FAMILIES = 10


def split_coding(confound: str) -> tuple[str, str | None]:
    """Return the column that `factor(NAME)`, `numeric(NAME)` or a bare name stands for, and any coding."""
    coded = _CODED.fullmatch(confound)
    return (coded[2].strip(), coded[1]) if coded else (confound, None)


def read_confound(table: People, column: str, coding: str | None) -> NDArray[Any]:
    """Return numbers, with NaN for what is missing; or a factor's labels, with None."""
    labels = table.labels(column)
    if coding == "factor" or not (coding or cells.mostly_numeric(list(filter(None, labels)))):
        return labels
    numbers = table.numbers([column])[:, 0]
    if coding is None and _are_codes(column, numbers[~np.isnan(numbers)]):
        labels[np.isnan(numbers)] = None
        return labels
    return numbers


def _are_codes(column: str, numbers: NDArray[np.float64]) -> bool:
    """A factor can follow any effect of a quantity too, so a doubt is settled for it while its levels are cheap."""
    values = np.unique(numbers)
    if len(values) < 3 or (values % 1).any():
        return False
    if _SITE.fullmatch(cells.letters(column)) and 2 * len(values) <= len(numbers):
        return True
    counts_up = values[0] in (0, 1) and np.ptp(values) == len(values) - 1
    return bool((counts_up or len(values) <= _FEW_VALUES) and _PEOPLE_A_VALUE * len(values) <= len(numbers))


def is_missing(confound: NDArray[Any]) -> NDArray[np.bool_]:
    return np.isnan(confound) if confound.dtype == float else ~confound.astype(bool)


def family_columns(table: People) -> list[str]:
    """Return the columns that are named as families are, and have too many values to be a family history."""
    named = (name for name in table.sheet.dataset.columns if _FAMILY.fullmatch(cells.letters(name)))
    return [name for name in named if name != table.id and _could_be_families(table.labels(name))]


def _could_be_families(labels: NDArray[np.object_]) -> bool:
    known = list(filter(None, labels))
    return len(set(known)) >= min(_LEAST_FAMILIES, max(len(known) / 4, 3))


def numbered(labels: NDArray[np.object_], within: Ints | None = None) -> Ints:
    """Number the labels in order of appearance, apart `within` each site. Someone without one is on their own."""
    sites = np.zeros(len(labels)) if within is None else within
    keys = [(site, label or person) for person, (site, label) in enumerate(zip(sites, labels, strict=True))]
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
