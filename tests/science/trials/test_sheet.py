"""A column whose cells are mostly distinct is read by a shorter way, to the same result."""

import numpy as np
import pyarrow as pa
import pytest

from cogfit_science.files.table import Dataset
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.sheet import Sheet

DISTINCT = [f"{k / 7:.6f}" for k in range(1, 5001)]


def sheet_of(*later):
    return Sheet(Dataset.of(pa.table({"rt": [*DISTINCT, *later]})))


def test_every_repeat_after_many_distinct_cells_is_found():
    sheet = sheet_of("", DISTINCT[0], "NA", "")
    assert np.flatnonzero(sheet.equals("rt", "")).tolist() == [5000, 5003]
    assert sheet.labels("rt").codes[-4:].tolist() == [5000, 0, 5001, 5000]
    assert sheet.numbers("rt")[-4:] == pytest.approx([np.nan, 0.142857, np.nan, np.nan], nan_ok=True)


def test_a_word_after_many_distinct_numbers_is_refused_in_its_row():
    with pytest.raises(InputError, match=r"Row 5002, column 'rt': 'slow' is not a number.* 1 later rows"):
        sheet_of("slow", "0.5", "slow").numbers("rt")


def test_rows_that_are_left_out_twice_for_one_reason_are_counted_together():
    sheet = sheet_of()
    for rows, reason in ((range(3), "no response"), (range(3, 4), "practice"), (range(4, 6), "no response")):
        sheet.exclude(np.isin(np.arange(5000), rows), reason)
    assert sheet.reason_counts() == {"no response": 5, "practice": 1}
