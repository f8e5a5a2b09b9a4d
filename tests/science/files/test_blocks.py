"""A file read in many small blocks gives the table, or the error, that it gives in one."""

import gzip
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_science.files import text
from cogfit_science.files.table import ROW, ReadOptions
from cogfit_science.files.table_files import read_table
from cogfit_science.specs.errors import InputError

START = "id,note,rt\n" + "1,a,0.5\n" * 15
CELLS = st.sampled_from(["", "x", " y ", "é", '"a,b"', '"two\nlines"', '"\n\n"', '"say ""so"""', '5"'])
ROWS = st.lists(st.lists(CELLS, max_size=3).map(",".join), min_size=30, max_size=60)


def outcome(content, block, **options):
    with patch.object(text, "BLOCK", block):
        try:
            dataset = read_table(content, ReadOptions(header_row=1, delimiter=",", **options))
        except InputError as error:
            return str(error)
    return dataset.cells.to_pydict()


@pytest.mark.slow
@given(ROWS, st.integers(128, 200), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16"]))
def test_the_size_of_the_blocks_changes_nothing(rows, block, line_break, encoding):
    lines = (START + "".join(f"{row}\n" for row in rows) + "1,a,0.5\n" * 400).replace("\n", line_break)
    content = lines.encode(encoding)
    expected = outcome(content, 1 << 20, encoding=encoding)
    assert expected["id"][0] == "1"
    assert outcome(gzip.compress(content), block, encoding=encoding) == expected


@pytest.mark.parametrize("fault", ['2,"open,0.5\n', "2,a,0.5,extra\n"])
def test_a_late_fault_is_placed_in_its_row(fault):
    content = (START + "1,a,0.5\n" * 300 + fault + "1,a,0.5\n" * 300).encode()
    assert outcome(content, 128) == outcome(content, 1 << 20)
    assert outcome(content, 128).startswith("Row 317: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_letter_in_the_last_block_decides_the_encoding(encoding):
    content = (START + "1,a,0.5\n" * 300 + "2,Müller übt früh,0.5\n").encode(encoding)
    assert outcome(content, 128)["note"][-1] == "Müller übt früh"


def test_a_wide_table_keeps_its_cells_and_row_numbers_across_blocks():
    rows = [[f"{row}.{column}" for column in range(4100)] for row in range(6)]
    rows[2] = [""] * 4100
    content = "".join(",".join(row) + "\n" for row in [[f"x{column}" for column in range(4100)], *rows]).encode()
    cells = outcome(content, 60_000)
    assert (cells[ROW], cells["x4099"]) == ([2, 3, 5, 6, 7], [f"{row}.4099" for row in (0, 1, 3, 4, 5)])
