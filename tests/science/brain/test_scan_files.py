"""Every format and layout of a scan must give the same edges."""

import io
import zipfile
from itertools import batched

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_science.brain.scan_text import read_plain, read_text
from cogfit_science.files.table import ReadOptions
from cogfit_science.files.text import decode
from cogfit_science.specs.errors import InputError
from tests.hcp_files import tarred, zipped
from tests.science.brain.scans import MATRICES, SERIES, UPPER, binary, edge_values, partial, series, text

JUNK = {
    "README.txt": b"Scans",
    "participants.tsv": b"id\n1",
    "__MACOSX/._a.txt": b"\0",
    ".DS_Store": b"\0",
    "a.json": b"{}",
}


@pytest.mark.parametrize("path", [*SERIES, *MATRICES])
def test_every_layout_gives_the_same_edges(path):
    expected = [partial(np.corrcoef(series(seed).T)) for seed in (51, 52)]
    contents = map(SERIES[path], map(series, (51, 52))) if path in SERIES else map(MATRICES[path], expected)
    files = {path.replace("{}", str(seed)): content for seed, content in zip((51, 52), contents, strict=True)}
    job = run_job("connectome", data=tarred(files | JUNK))
    assert edge_values(job) == pytest.approx(np.array([matrix[UPPER] for matrix in expected]), abs=1e-10)
    assert [name.removeprefix("sub-").lstrip("0") for name in job.tables["edges"]["participant"].to_pylist()] == [
        "51",
        "52",
    ]
    assert job.spec["kind"] == ("partial" if path in SERIES else "matrix")
    assert {row["file"] for row in job.rows("excluded")} == {"README.txt", "participants.tsv", "a.json"}


def test_hcps_flattened_matrices_take_their_ids_from_a_second_file():
    matrices = np.array([np.corrcoef(series(seed).T) for seed in range(3)])
    files = {f"netmats/d6/netmats{k}.txt": binary(np.savetxt, k * matrices.reshape(3, -1)) for k in (1, 2)}
    files["subjectIDs.txt"] = b"100307\n100206\n100408\n"
    job = run_job("connectome", data=zipped(files), files="netmats2.txt")
    assert edge_values(job) == pytest.approx(2 * matrices[:, *UPPER])
    assert job.tables["edges"]["participant"].to_pylist() == ["100307", "100206", "100408"]
    for wrong, words in (
        (files, "One netmats file"),
        (dict([*files.items()][1:]) | {"subjectIDs.txt": b"1 2"}, "3 matrices, but there are 2 ids"),
    ):
        with pytest.raises(InputError, match=words):
            run_job("connectome", data=zipped(wrong))


_CELLS = (
    st.floats(-1e6, 1e6)
    .map(lambda x: round(x, 30))
    .flatmap(lambda x: st.sampled_from([f"{x:.3f}", repr(x), f"{x:.18e}", f"{x:G}", f" {x:.1f} ", f"{x:.25f}", "n/a"]))
)
_FLAWS = [
    "",
    "NA",
    "1e",
    "1.2.3",
    "+1",
    ".5",
    "-",
    "1 2",
    "1,5",
    "1e999",
    "inf",
    '"1"',
    "\r",
    "1\t",
    "n/",
    "9" * 30,
    "é",
]


@settings(max_examples=200)
@given(
    cells=st.lists(_CELLS, min_size=30, max_size=30),
    header=st.sampled_from(["", "a|b|c\n", "#1|#2|#3\n", "1|2|3\n", "Title\n\nä|b|c\n", "time|b|c\n", "\ufeffa|b|c\n"]),
    delimiter=st.sampled_from("\t,; "),
    newline=st.sampled_from(["\n", "\r\n"]),
    ending=st.sampled_from(["", "\n", "\n\n"]),
    flaw=st.none() | st.tuples(st.integers(0, 29), st.sampled_from(_FLAWS)),
)
def test_the_compiled_parser_agrees_with_the_general_one_or_declines(cells, header, delimiter, newline, ending, flaw):
    if flaw:
        cells[flaw[0]] = flaw[1]
    lines = header + "\n".join("|".join(row) for row in batched(cells, 3, strict=True)) + ending
    content = lines.replace("|", delimiter).replace("\n", newline).encode()
    if plain := read_plain(content, ReadOptions()):
        general = read_text(decode(content, None)[1], ReadOptions())
        assert plain[1:] == general[1:]
        np.testing.assert_allclose(plain.values, general.values, rtol=5e-16)
    else:
        assert flaw or "time" in header


def test_a_deflated_scan_whose_bytes_have_changed_is_refused():
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        archive.writestr("a.txt", text(series(0)))
    with pytest.raises(InputError, match="checksum is wrong"):
        run_job("connectome", data=sink.getvalue().replace(b"100.", b"101.", 1))
