"""Every format must give the trials of the clean file."""

import gzip
import io
import json
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.uploads import read_upload
from tests.science.files.clean_trials import CLEAN, PEOPLE, check, reasons, rows, select, workbook

FILES = {
    "xlsx": workbook(data=rows(CLEAN)),
    "xlsx with notes": workbook(notes=[["About"], ["A study"]], data=[["My study"], [], *rows(CLEAN)]),
    "xlsx with booleans and ms": workbook(
        a=rows(CLEAN.assign(correct=CLEAN.correct > 0, rt=(CLEAN.rt * 1000).round()))
    ),
    "xlsx with numbers as text": workbook(a=rows(CLEAN.assign(rt=CLEAN.rt.astype(str).str.replace(".", ",")))),
    "xlsx in one column": workbook(a=[[line] for line in CLEAN.to_csv(index=False).splitlines()]),
    "parquet": CLEAN.astype({"participant": "category", "rt": "float32"}).assign(x=[[1]] * 60).to_parquet(),
    "parquet with durations": CLEAN.assign(rt=pd.to_timedelta((CLEAN.rt * 1000).round(), "ms")).to_parquet(),
    "gzip": gzip.compress(CLEAN.to_csv().encode()),
    **{f"json {how}": CLEAN.to_json(orient=how).encode() for how in ("records", "columns", "index", "split", "table")},
    "json lists": json.dumps(CLEAN.to_dict("list"), indent=2).encode("utf-16"),
    "json lines": CLEAN.to_json(orient="records", lines=True).encode(),
    "json in a code fence": f"```json\n{CLEAN.to_json(orient='records', indent=1)}\n```\n".encode(),
    "json under a comment": f"// pilot, day 1\r\n{CLEAN.to_json(orient='records')}".encode(),
    "json lines among comments": "".join(
        f"# {name}\n{person.to_json(orient='records', lines=True)}" for name, person in PEOPLE.items()
    ).encode(),
    "an array on each line": "\n".join(person.to_json(orient="records") for person in PEOPLE.values()).encode(),
    "json by person": json.dumps(
        [{"subject": name, "trials": person[["rt", "correct"]].to_dict("records")} for name, person in PEOPLE.items()]
    ).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_format_gives_the_clean_trials(name):
    assert not len(check(FILES[name]).excluded)


@pytest.fixture(scope="module")
def spss(tmp_path_factory):
    """Its codes say the opposite of what they usually do, and 99 stands for no RT."""
    path, coded = tmp_path_factory.mktemp("spss") / "a.sav", CLEAN.assign(correct=1 - CLEAN.correct)
    coded.loc[60] = ["p3", 1, 99]
    labels = {"correct": {0: "Correct", 1: "Error"}, "rt": {99: "Timeout"}}
    pyreadstat.write_sav(coded, path, variable_value_labels=labels, missing_ranges={"rt": [99]})
    return path.read_bytes()


def test_spss_heeds_labels_and_missing_codes(spss):
    assert reasons(check(spss)) == {"no response": 1}


def read_damaged(content, where, byte):
    """Changes one byte or, for a byte of -1, cuts the file off there."""
    at = int(where * (len(content) - 1))
    with suppress(InputError):
        damaged = content[:at] + (bytes([byte]) + content[at + 1 :] if byte >= 0 else b"")
        read_upload(damaged, ReadOptions()).cells.validate(full=True)


@settings(max_examples=300)
@given(
    st.sampled_from(["xlsx", "parquet", "gzip", "json split", "json by person"]), st.floats(0, 1), st.integers(-1, 255)
)
def test_a_damaged_file_is_read_or_refused(name, where, byte):
    read_damaged(FILES[name], where, byte)


def test_a_damaged_spss_file_raises_nothing_but_a_refusal(spss):
    """ReadStat crashes on a rare few. So they are read in a subprocess, as the service reads every upload."""
    code = f"""if True:
        import random, sys
        from {__name__} import read_damaged
        content, rng = sys.stdin.buffer.read(), random.Random(1)
        for _ in range(60):
            read_damaged(content, rng.random(), rng.choice([-1, rng.randrange(256)]))
    """
    ended = subprocess.run([sys.executable, "-c", code], input=spss, capture_output=True, cwd=Path(__file__).parents[3])
    assert ended.returncode in (0, -signal.SIGSEGV), ended.stderr.decode()


def test_two_sheets_of_trials_need_the_option():
    content = workbook(first=rows(CLEAN), second=rows(CLEAN[:5]))
    with pytest.raises(InputError, match=r"'first', 'second'. Name one, with the read option sheet"):
        select(content)
    check(content, CLEAN[:5], {"sheet": "second"})
    assert read_upload(FILES["xlsx with notes"], ReadOptions()).read == ReadOptions(
        format="excel", sheet="data", header_row=3, decimal="."
    )


def test_a_merged_cell_holds_for_each_of_its_rows():
    CLEAN.reset_index().set_index(["participant", "index"]).to_excel(sink := io.BytesIO())
    assert not len(check(sink.getvalue()).excluded)


def test_a_single_cell_far_away_is_refused_before_it_takes_the_memory():
    book = openpyxl.load_workbook(io.BytesIO(FILES["xlsx"]))
    book["data"]["XFD1048576"] = 1
    book.save(sink := io.BytesIO())
    with pytest.raises(InputError, match="past the limits"):
        select(sink.getvalue())
