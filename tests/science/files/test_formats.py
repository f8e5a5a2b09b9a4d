"""Every format, and every program's export, must give the trials of the clean file."""

import gzip
import io
import json
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.choices import CHOICES
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.uploads import read_upload

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "participant": np.repeat(["007", "Zoë", "p3"], 20),
        "correct": RNG.integers(2, size=60),
        "rt": RNG.integers(300, 2500, 60) / 1000,
    }
)
PEOPLE = dict(list(CLEAN.groupby("participant", sort=False)))


def select(content, read=None, **spec):
    return select_trials(read_upload(content, ReadOptions(**read or {})), CHOICES, TrialsSpec(**spec), set())


def check(content, expected=CLEAN, read=None, **spec):
    found = select(content, read, **spec)
    trials = found.trials.select(list(expected)).to_pandas().astype({"correct": int})
    assert sorted(trials.values.tolist()) == sorted(expected.values.tolist())
    return found


def reasons(found):
    return found.excluded.to_pandas().reason.value_counts().to_dict()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def rows(frame):
    return [list(frame), *frame.values.tolist()]


def zipped(files):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return sink.getvalue()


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
        f"# {name}\n{own.to_json(orient='records', lines=True)}" for name, own in PEOPLE.items()
    ).encode(),
    "an array on each line": "\n".join(own.to_json(orient="records") for own in PEOPLE.values()).encode(),
    "json by person": json.dumps(
        [{"subject": name, "trials": own[["rt", "correct"]].to_dict("records")} for name, own in PEOPLE.items()]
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


@settings(max_examples=300)
@given(
    st.sampled_from(["xlsx", "parquet", "spss", "gzip", "json split", "json by person"]),
    st.floats(0, 1),
    st.integers(-1, 255),
)
def test_a_damaged_file_is_read_or_refused(spss, name, where, byte):
    content = FILES.get(name, spss)
    at = int(where * (len(content) - 1))
    try:
        dataset = read_upload(content[:at] + (bytes([byte]) + content[at + 1 :] if byte >= 0 else b""), ReadOptions())
    except InputError:
        return
    dataset.cells.validate(full=True)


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


def test_a_stray_cell_far_away_is_refused_before_it_takes_the_memory():
    book = openpyxl.load_workbook(io.BytesIO(FILES["xlsx"]))
    book["data"]["XFD1048576"] = 1
    book.save(sink := io.BytesIO())
    with pytest.raises(InputError, match="past the limits"):
        select(sink.getvalue())


def test_an_archive_of_unlike_files_is_one_table():
    a, b, c = (own[["rt", "correct"]] for own in PEOPLE.values())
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
    found = check(zipped(files))
    assert found.excluded.select(["file", "reason"]).to_pylist() == [
        {"file": "study/aborted.csv", "reason": "the file has no rows"}
    ]
    check(zipped(files), CLEAN[40:], {"files": "*.json"})
    with pytest.raises(InputError, match=r"In 'study/p4.csv': Row 2, column 'rt': 'slow'"):
        select(zipped(files | {"study/p4.csv": "rt,correct\nslow,1\n"}))


def test_a_tar_with_a_folder_for_each_participant_and_columns_of_any_name():
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w:gz") as archive:
        for name, own in PEOPLE.items():
            info, content = tarfile.TarInfo(f"all/{name}/data.txt"), own.assign(x="a").to_csv(header=list("pgtx"))
            info.size = len(content.encode())
            archive.addfile(info, io.BytesIO(content.encode()))
    check(sink.getvalue(), columns={"rt": "t", "correct": "g"})


def test_files_that_all_name_one_participant_bring_a_warning():
    found = select(zipped({f"{name}.csv": own.assign(participant=0).to_csv() for name, own in PEOPLE.items()}))
    assert "All 3 files name the same participant" in found.warnings[0]


def as_text(records, **options):
    return pd.DataFrame(records, dtype=object).to_csv(index=False, **options)


def psychopy(name, trials):
    about = {"participant": name, "date": "2026-01-05_10h00", "psychopyVersion": "2025.1", "": ""}
    stim = [{"corrAns": "left", "resp.keys": "['left']", "resp.corr": c, "resp.rt": f"[{t}]"} for c, t in trials]
    missed = {"corrAns": "left", "resp.keys": "None", "resp.corr": 0}
    records = [{"start.keys": "space", "start.rt": 9.1}, {"pause.started": 3}, *stim, missed]
    return as_text([record | about for record in records]).encode("utf-8-sig")


def jspsych(name, trials):
    records = [{"trial_type": "instructions", "rt": 9100, "view_history": [{"page_index": 0}]}]
    for correct, rt in [*trials, (0, None)]:
        records += [{"trial_type": "html-keyboard-response", "stimulus": '<p class="a">+,\n</p>', "rt": None}]
        records += [{"trial_type": "image-keyboard-response", "rt": rt and round(1000 * rt), "correct": bool(correct)}]
    return json.dumps([own | {"trial_index": k, "time_elapsed": 900 * k} for k, own in enumerate(records)]).encode()


def opensesame(name, trials):
    records = [{"correct": c, "response": "z", "response_time": round(1000 * t)} for c, t in trials]
    records += [{"correct": 0, "response": "None", "response_time": 3001}]
    running = {"acc": 85, "accuracy": 85, "avg_rt": 800, "correct_response": "z", "practice": "no", "subject_nr": name}
    return as_text([running | record for record in records], quoting=1).encode()


def _frames(trials):
    unused = {"Fix.ACC": 0, "Fix.RT": 0, "Stim.RTTime": 51234}
    return [unused | {"Stim.ACC": c, "Stim.RT": round(1000 * t)} for c, t in [*trials, (0, 0)]]


def edataaid(name, trials):
    records = [
        {"ExperimentName": "A", "Subject": name, "Session": 1} | own for own in [{"Pause.RT": 5}, *_frames(trials)]
    ]
    return ("C:\\data\\A.emrg3\r\n" + as_text(records, sep="\t", lineterminator="\r\n")).encode("utf-16")


def eprime_log(name, trials):
    def frame(level, values):
        lines = [f"Level: {level}", "*** LogFrame Start ***", *(f"{k}: {v}" for k, v in values.items())]
        return ["\t" * (level - 1) + line for line in (*lines, "*** LogFrame End ***")]

    lines = ["*** Header Start ***", "LevelName: Session", f"Subject: {name}", "*** Header End ***"]
    frames = _frames(trials)
    lines += frame(2, {"Procedure": "Instructions"})
    for block, own in enumerate((frames[:5], frames[5:])):
        lines += [line for values in own for line in frame(3, values)] + frame(2, {"Block": block})
    return "\r\n".join(lines + frame(1, {"Experiment": "A"})).encode("utf-16")


def exported(program):
    return {f"{name}.txt": program(name, list(zip(own.correct, own.rt, strict=True))) for name, own in PEOPLE.items()}


@pytest.mark.parametrize(
    ("program", "others"), [(psychopy, 2), (jspsych, 22), (opensesame, 0), (edataaid, 1), (eprime_log, 1)]
)
def test_an_export_needs_no_options_and_accounts_for_every_row(program, others):
    files, left_out = exported(program), {"not a trial": 3 * others} if others else {}
    assert reasons(check(zipped(files))) == left_out | {"no response": 3}
    check(files["007.txt"], CLEAN[:20][["correct", "rt"]])
    censored = select(zipped(files), deadline=3)
    assert (censored.trials["rt"].null_count, reasons(censored)) == (3, left_out)


def test_eprimes_blocks_hand_their_values_down():
    assert select(exported(eprime_log)["007.txt"], by=["Block"]).sizes.tolist() == [5, 15]


def test_two_parts_with_responses_must_be_told_apart():
    content = (
        CLEAN.rename(columns={"rt": "a.rt", "correct": "a.corr"}).assign(**{"b.rt": 1, "b.corr": 1}).to_csv().encode()
    )
    with pytest.raises(InputError, match=r"could be rt: 'a.rt', 'b.rt'"):
        select(content)
    check(content, columns={"rt": "a.rt"})


@pytest.mark.parametrize(
    ("name", "people", "columns"),
    [
        ("speed_acc", 17, {"answer": "stim_cat"}),
        ("forstmann2008", 19, {"response": "R", "answer": "S"}),
        ("bcogsci_recall_complete", 20, {}),
        ("sense2016_vocabulary_practice", None, {}),
        (
            "lkt_statistics_cloze",
            478,
            {"rt": "end_latency_ms", "correct": "outcome", "study": {"column": "outcome", "values": ["STUDY"]}},
        ),
    ],
)
def test_real_files_fit_as_they_are(shared, name, people, columns):
    path = shared / f"data/trials/{name}.csv"
    quick = {"model": {"name": "actr_lba"}, "method": {"starts": 3, "intervals": False}}
    job, source = run_job("fit", data=path.read_bytes(), columns=columns, **quick), pd.read_csv(path)
    assert len(job.rows("fits")) == (people or source.subj.nunique())
    assert np.mean([row["fitted"] for row in job.rows("fits")]) > 0.97
    assert sorted(row["row"] for name in ("trials", "excluded") for row in job.rows(name)) == list(source.index + 2)
