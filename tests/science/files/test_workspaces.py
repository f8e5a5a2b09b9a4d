"""Trials as R and MATLAB save them, and text without a header."""

import gzip
import io
from pathlib import Path

import h5py
import numpy as np
import pytest
import rdata
from scipy.io import savemat

from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped
from tests.science.files import clean_trials
from tests.science.files.clean_trials import select

# These writers spell other letters as R and MATLAB do not, and rdata's needs text as objects.
CLEAN = clean_trials.CLEAN.replace("Zoë", "Zoe")
PEOPLE = dict(list(CLEAN.groupby("participant")))
FRAME = CLEAN.astype({"participant": object}).set_axis(CLEAN.columns.astype(object), axis=1)
TABLES = Path(__file__).parent / "matlab"
SCORES = CLEAN[["correct", "rt"]]


def check(content, expected=CLEAN, read=None, **spec):
    clean_trials.check(content, expected, read, **spec)


def mat(**variables):
    savemat(sink := io.BytesIO(), variables, do_compression=True)
    return sink.getvalue()


def structs(records):
    return np.array([tuple(record.values()) for record in records], dtype=[(name, object) for name in records[0]])


@pytest.mark.parametrize("compression", [None, "gzip", "bzip2", "xz"])
def test_rs_data_frames(tmp_path, compression):
    rdata.write_rds(tmp_path / "a", FRAME, compression=compression)
    rdata.write_rda(tmp_path / "b", {"d": FRAME, "n": 3, "few": FRAME[:2]}, compression=compression)
    for name in ("a.rds", "b.RData"):
        check(content := (tmp_path / name[0]).read_bytes())
        check(zipped({name: content}))


def test_one_of_several_data_frames_must_be_named(tmp_path):
    rdata.write_rda(path := tmp_path / "a", {"first": FRAME, "second": FRAME[:40]})
    with pytest.raises(InputError, match="Several variables hold tables: 'first', 'second'"):
        select(path.read_bytes())
    check(path.read_bytes(), CLEAN[:40], {"sheet": "second"})


@pytest.mark.parametrize(
    "variables",
    [
        {name: column.to_numpy() for name, column in CLEAN.items()},
        {"data": {name: column.to_numpy() for name, column in CLEAN.items()}, "screen": np.eye(2), "keys": [1, 2]},
        {"out": {"trials": structs(CLEAN.to_dict("records"))}},
        {
            "people": structs(
                [
                    {"participant": who, "rt": p.rt.to_numpy(), "correct": p.correct.to_numpy()}
                    for who, p in PEOPLE.items()
                ]
            )
        },
        {"cells": np.array([list(CLEAN), *CLEAN.to_numpy()], dtype=object)},
    ],
)
def test_matlabs_vectors_structs_and_cells(variables):
    check(mat(**variables))


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlabs_tables(version):
    """The files hold CLEAN as a table, with categories and strings, beside a struct. mat-io 1.0 wrote them."""
    check((TABLES / f"table_{version}.mat.gz").read_bytes())


def test_a_folder_of_matrices_of_blocks_by_trials_with_the_id_beside_them():
    files = {
        f"{k}.mat": mat(
            subject=who, rt=person.rt.to_numpy().reshape(2, 10), acc=person.correct.to_numpy().reshape(2, 10)
        )
        for k, (who, person) in enumerate(PEOPLE.items())
    }
    check(zipped(files))


def test_a_file_that_refers_to_another_is_not_followed(tmp_path):
    (path := tmp_path / "a.mat").write_bytes(gzip.decompress((TABLES / "table_v7.3.mat.gz").read_bytes()))
    (tmp_path / "other").write_bytes(bytes(80))
    with h5py.File(path, "a") as file:
        file.create_dataset("correct", (10,), "f8", external=[(tmp_path / "other", 0, 80)])
    with pytest.raises(InputError, match="refers to others"):
        select(path.read_bytes())


@pytest.mark.parametrize("content", [b"RDX3\nX\n\0\0", mat(rt=np.arange(99.0))[:170]])
def test_a_damaged_file_is_refused_by_its_format(content):
    with pytest.raises(InputError, match=r"(R data|MATLAB) file cannot be read"):
        select(content)


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_a_file_without_a_header_loses_no_row(separator):
    content = CLEAN.replace("007", "ann").to_csv(index=False, header=False, sep=separator).encode()
    with pytest.raises(InputError, match="no header, and its first row is 'ann'"):
        select(content)
    check(content, SCORES, columns={"participant": "column 1", "correct": "column 2", "rt": "column 3"})
    check(content, SCORES, {"names": list(CLEAN)})
    with pytest.raises(InputError, match="2 names, and 3 columns"):
        select(content, {"names": ["a", "b"]})
