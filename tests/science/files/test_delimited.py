"""Delimited text, from bytes to cells."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from cogfit_science.files.table import ReadOptions
from cogfit_science.files.table_files import read_table


@given(
    notes=st.lists(st.text('ab1 ,;|\t"\né', max_size=8), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(notes, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
        [("rt", "note", "id"), *((0.5, n, "p") for n in notes)]
    )
    dataset = read_table(text.getvalue().encode(), ReadOptions())
    assert dataset.columns == ["rt", "note", "id"]
    assert dataset.cells["note"].to_pylist() == [note.strip() for note in notes]
