"""An archive with a table for each participant."""

import gzip
import io
import lzma
import tarfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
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


def csvs(name, change=lambda person: person[["rt", "correct"]]):
    return {name.format(k): change(person).to_csv(index=False) for k, person in enumerate(PEOPLE.values(), start=1)}


def halves(first, second):
    columns = ["rt", "correct"]
    return csvs(first, lambda person: person[columns][:10]) | csvs(second, lambda person: person[columns][10:])


@pytest.mark.parametrize("ids", [[0, 0, 0], [0, 1, 0, 1]])
def test_files_that_share_a_default_number_are_refused_until_the_spec_says_who_is_who(ids):
    parts = np.array_split(np.arange(len(CLEAN)), len(ids))
    files = {
        f"{name}.csv": CLEAN.iloc[rows].assign(participant=id).to_csv()
        for name, rows, id in zip("abcd", parts, ids, strict=False)
    }
    with pytest.raises(InputError, match=f"All {len(ids)} files have just '0'"):
        select(zipped(files))
    assert len(select(zipped(files), columns={"participant": "source_file"}).keys) == len(ids)
    assert len(select(zipped(files), columns={"participant": "participant"}).keys) == len(set(ids))


@pytest.mark.parametrize(
    ("first", "second", "people", "column"),
    [
        (
            "sub-0{0}/func/sub-0{0}_task-a_run-1_events.tsv",
            "sub-0{0}/func/sub-0{0}_task-a_run-2_events.tsv",
            "sub-0{}",
            "run",
        ),
        (
            "sub-{0}/ses-a/beh/sub-{0}_ses-a_task-a_beh.tsv",
            "sub-{0}/ses-b/beh/sub-{0}_ses-b_task-a_beh.tsv",
            "sub-{}",
            "session",
        ),
        ("s{}_run1.csv", "s{}_run2.csv", "s{}", "run"),
        ("day1/10{}.csv", "day2/10{}.csv", "10{}", "session"),
    ],
)
def test_runs_and_sessions_are_not_people(first, second, people, column):
    files = zipped(halves(first, second))
    assert check(files, CLEAN[["correct", "rt"]]).keys["participant"].to_pylist() == list(map(people.format, "123"))
    assert select(files, by=[column]).sizes.tolist() == [10] * 6


def test_files_that_are_named_only_as_runs_are_people():
    assert len(select(zipped(csvs("run_{}.csv"))).keys) == 3


@pytest.mark.parametrize(("name", "column"), [("sub-{{}}_task-{}_events.tsv", "task"), ("p{{}}_{}.csv", "source_part")])
def test_two_tasks_are_pooled_only_on_request(name, column):
    files = zipped(halves(name.format("stroop"), name.format("simon")))
    with pytest.raises(InputError, match=f"several kinds, by '{column}': 'simon', 'stroop'"):
        select(files)
    assert select(files, select={"where": {column: ["stroop"]}}).sizes.tolist() == [10] * 3
    assert select(files, select={"where": {column: ["stroop", "simon"]}}).sizes.tolist() == [20] * 3
    assert select(files, by=[column]).sizes.tolist() == [10] * 6


def test_a_file_of_practice_stays_out():
    practice = csvs("p{}_practice.csv", lambda person: person[["rt", "correct"]][:5] * [2, 1])
    check(zipped(csvs("p{}_main.csv") | practice), CLEAN[["correct", "rt"]])


def test_a_file_is_no_participant_if_it_holds_several():
    files = zipped({"export.csv": CLEAN.rename(columns={"participant": "Child code"}).to_csv(index=False)})
    with pytest.raises(InputError, match="3 values of 'Child code', which may be people"):
        select(files)
    check(files, columns={"participant": "Child code"})


def test_ids_that_start_again_in_each_group_are_not_pooled():
    content = CLEAN.assign(participant=np.repeat([1, 2, 1], 20), group=np.repeat(["a", "a", "b"], 20)).to_csv().encode()
    with pytest.raises(InputError, match="more than one level of 'group'"):
        select(content)
    assert select(content, by=["group"]).sizes.tolist() == [20] * 3


def test_an_id_that_is_given_once_holds_for_its_file_or_the_rows_under_it():
    once = CLEAN.assign(participant=CLEAN.participant.mask(CLEAN.participant.duplicated(), ""))
    check(once.to_csv(index=False).encode())
    check(zipped({f"{k}.csv": once[20 * k : 20 * k + 20][::-1].to_csv(index=False) for k in range(3)}))
    unnamed = csvs("{}.csv", lambda person: person.replace({"participant": {"p3": ""}}))
    check(zipped(unnamed), CLEAN.replace({"participant": {"p3": "3"}}))


@pytest.mark.parametrize(
    "second",
    [
        csvs("backup/s{}.csv"),
        csvs("s{} (1).csv"),
        csvs("again{}.tsv", lambda person: person[["correct", "rt"]].assign(note="x")),
        csvs("t{}.csv", lambda person: person[["rt", "correct"]].assign(rt=person.rt * 1000)),
        csvs("autosave{}.csv", lambda person: person[["rt", "correct"]][:15]),
        csvs("z{}.csv", lambda person: person[["rt", "correct"]].drop(person.index[16])),
        {"all.csv": CLEAN[["rt", "correct"]].to_csv(index=False)},
    ],
)
def test_nothing_counts_twice(second):
    chosen = check(zipped(csvs("s{}.csv") | second), CLEAN[["correct", "rt"]])
    assert chosen.sizes.tolist() == [20] * 3


def test_a_file_of_everyone_that_names_them_counts_once():
    assert select(zipped(csvs("s{}.csv") | {"all.csv": CLEAN.to_csv(index=False)})).sizes.tolist() == [20] * 3


@pytest.mark.parametrize("doubled", [pd.concat([CLEAN, CLEAN]), CLEAN.loc[CLEAN.index.repeat(2)]])
def test_trials_that_one_file_has_twice_count_once_unless_they_are_wanted(doubled):
    check(content := doubled.to_csv(index=False).encode())
    check(content, doubled, select={"keep": ["copies"]})


def test_one_file_may_give_two_people_the_same_trials():
    twins = pd.concat([CLEAN, CLEAN[:20].assign(participant="twin")])
    check(twins.to_csv(index=False).encode(), twins)


@given(st.integers(0, 2**32), st.sampled_from([0.001, 1 / 60, 0.05]), st.booleans())
@settings(max_examples=12)
def test_real_trials_are_never_taken_for_copies(seed, tick, is_sorted):
    rts = (np.random.default_rng(seed).lognormal(-0.7, 0.2, (20, 500)) / tick).round() * tick
    files = {
        f"{k}.csv": pd.DataFrame({"rt": sorted(row) if is_sorted else row, "correct": 1}).to_csv(index=False)
        for k, row in enumerate(rts)
    }
    assert len(select(zipped(files)).trials) == rts.size


def test_other_tables_are_joined_or_passed_over():
    beside = {
        "demographics.csv": "subject;group;age\ns1;a;20,5\ns2;b;31\ns3;b;40\n",
        "means.csv": "subject,mean_rt\ns1,0.5\ns2,0.6\ns3,0.7\n",
        "conditions.xlsx": workbook(a=[["word", "colour"], ["red", "blue"], ["red", "red"]]),
        "notes.csv": 'We "ran it\non Monday, and, Tuesday',
    }
    chosen = check(files := zipped(csvs("s{}.csv") | beside), CLEAN[["correct", "rt"]])
    assert chosen.warnings == ["2 files left out as not trials ('conditions.xlsx', 'notes.csv')."]
    where = {"group": ["b"], "age": {"max": 35}}
    fit = run_job("fit", data=files, model={"name": "lnr"}, select={"where": where}, runs=0)
    assert fit.tables["fits"]["participant"].to_pylist() == ["s2"]
    assert fit.tables["people"]["age"].to_pylist() == ["20.5", "31", "40"]


def test_files_whose_rts_go_by_different_names_are_refused():
    files = csvs("s{}.csv") | {"s4.csv": CLEAN[["rt", "correct"]].rename(columns={"rt": "latency"}).to_csv(index=False)}
    with pytest.raises(InputError, match=r"In 's4.csv': Its RTs are in 'latency'"):
        select(zipped(files))


@pytest.mark.parametrize(
    ("suffix", "pack"), [(".out", bytes), ("", bytes), (".csv.gz", gzip.compress), (".txt.xz", lzma.compress)]
)
def test_a_file_that_reads_alone_reads_in_a_folder(suffix, pack):
    files = {name: pack(text.encode()) for name, text in csvs("s{}" + suffix).items()}
    check(files["s1" + suffix], CLEAN[:20][["correct", "rt"]])
    assert check(zipped(files), CLEAN[["correct", "rt"]]).keys["participant"].to_pylist() == ["s1", "s2", "s3"]
