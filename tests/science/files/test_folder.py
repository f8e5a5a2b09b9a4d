"""An archive with a table for each participant."""

import io
import tarfile

import pytest

from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped
from tests.science.files.clean_trials import CLEAN, PEOPLE, check, rows, select, workbook


def test_an_archive_of_unlike_files_is_one_table():
    a, b, c = (person[["rt", "correct"]] for person in PEOPLE.values())
    files = {
        "study/007.csv": a.to_csv(index=False),
        "study/007.xlsx": workbook(a=rows(a)),
        "study/Zoë.csv": b.rename(columns=str.upper).to_csv(sep=";", decimal=",").encode("utf-16"),
        "study/p3.json": c.to_json(orient="records"),
        "study/aborted.csv": "rt,correct\n",
        "study/README.txt": "Our data.",
        "study/007.log": "1.0 EXP start",
        "__MACOSX/study/._007.csv": "\0",
    }
    chosen = check(zipped(files))
    assert chosen.excluded.select(["file", "reason"]).to_pylist() == [
        {"file": "study/aborted.csv", "reason": "the file has no rows"}
    ]
    check(zipped(files), CLEAN[40:], {"files": "*.json"})
    with pytest.raises(InputError, match=r"In 'study/p4.csv': Row 2, column 'rt': 'slow'"):
        select(zipped(files | {"study/p4.csv": "rt,correct\nslow,1\n"}))


def test_a_tar_with_a_folder_for_each_participant_and_columns_of_any_name():
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w:gz") as archive:
        for name, person in PEOPLE.items():
            info, content = tarfile.TarInfo(f"all/{name}/data.txt"), person.assign(x="a").to_csv(header=list("pgtx"))
            info.size = len(content.encode())
            archive.addfile(info, io.BytesIO(content.encode()))
    check(sink.getvalue(), columns={"rt": "t", "correct": "g"})


def test_files_that_all_name_one_participant_bring_a_warning():
    chosen = select(zipped({f"{name}.csv": person.assign(participant=0).to_csv() for name, person in PEOPLE.items()}))
    assert "All 3 files name the same participant" in chosen.warnings[0]
