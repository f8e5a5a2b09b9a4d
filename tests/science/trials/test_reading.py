"""Files as they are saved, from bytes to trials."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_science.files.table import ReadOptions
from cogfit_science.files.table_files import read_table
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.choices import CHOICES
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec

CLEAN = "participant,rt,correct\n001,0.512,1\n001,1.25,0\nZoë,0.734,1\nZoë,1.034,1\n"
EXPECTED = [("001", 0.512, True), ("001", 1.25, False), ("Zoë", 0.734, True), ("Zoë", 1.034, True)]
LINES = CLEAN.splitlines()


def select(content, read=None, **spec):
    dataset = read_table(content.encode() if isinstance(content, str) else content, ReadOptions(**read or {}))
    return select_trials(dataset, CHOICES, TrialsSpec(**spec), {"status"})


def trials(chosen):
    return [(row["participant"], row["rt"], row["correct"]) for row in chosen.trials.to_pylist()]


def excluded(chosen):
    return [(row["row"], row["reason"]) for row in chosen.excluded.to_pylist()]


def recoded(rts=("0.512", "1.25", "0.734", "1.034"), yes="1", no="0", header="participant,rt,correct", delimiter=","):
    rows = [delimiter.join([who, rt, yes if right else no]) for (who, _, right), rt in zip(EXPECTED, rts, strict=True)]
    return "\n".join([header.replace(",", delimiter), *rows])


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308", 1),
    "dos end of file": CLEAN + "\x1a",
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": recoded(['"0,512"', '"1,25"', '"0,734"', '"1,034"']),
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "aligned with spaces": "\n".join("  " + line.replace(",", "   ") for line in LINES),
    "pipes": CLEAN.replace(",", " | "),
    "spaces before quotes": "\n".join(", ".join(f'"{c}"' for c in line.split(",")) for line in LINES),
    "title": "Experiment 1, exported on Monday\n\n" + CLEAN,
    "title padded by a spreadsheet": "Experiment 1,,\nSession,2,\n,,\n" + CLEAN,
    "a small table above": "Lab,Date\n12,2024\n\n" + CLEAN,
    "a number among the names": "\n".join(line + ",2020" for line in LINES),
    "comments": "# made by run.py, version two, lab A\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters under the header": "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
    "short rows": LINES[0] + ",note\n" + LINES[1] + ",late\n" + "\n".join(LINES[2:]),
    "write.csv": "\n".join(f'"{i or ""}",{line}' for i, line in enumerate(LINES)),
    "write.table": "\n".join([LINES[0], *(f'"{i}",{line}' for i, line in enumerate(LINES[1:]))]).replace(",", " "),
    "a cell of several lines": "\n".join(line + ',"a\n""b"", c"' for line in LINES),
    "usual names": recoded(header="Subject ID,Reaction Time (s),ACC"),
    "milliseconds": recoded(["512", "1250", "734", "1034"]),
    "grouped milliseconds": recoded(["512", '"1,250"', "734", '"1,034"']),
    "german milliseconds": recoded(["512,0", "1.250,0", "734,0", "1.034,0"], delimiter=";"),
    "exponents": recoded(["5.12e-1", "1.25E+00", ".734", "+1.034"]),
    "minus one": recoded(no="-1"),
    "true": recoded(yes="TRUE", no="False"),
    "yes": recoded(yes="yes", no="No"),
    "correct": recoded(yes="CORRECT", no="INCORRECT"),
    "floats": recoded(yes="1.0", no="0.0"),
    "response and answer": recoded(yes="Left,left", no="right,left", header="participant,rt,response,answer"),
    "None as an answer": recoded(yes="None,none", no="Some,none", header="participant,rt,response,answer"),
    "a column that names the study": "\n".join([LINES[0] + ",study", *(line + ",1" for line in LINES[1:])]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_gives_the_clean_result(form):
    chosen = select(SAVED[form])
    assert trials(chosen) == EXPECTED
    assert excluded(chosen) == []


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *((f"001,{rt},0", "no response") for rt in ("0", "-1", "", "NA", "NaN", "None", ".")),
        ("001,0.9,NA", "not scored"),
        (",0.9,1", "participant is blank"),
        ("participant,rt,correct", "a repeat of the header"),
        ("Total,3.53,3", "a summary row"),
    ],
)
def test_a_row_that_is_no_trial_is_listed_under_its_own_number(row, reason):
    chosen = select(f"Title\n{CLEAN}\n{row}\n")
    assert trials(chosen) == EXPECTED
    assert chosen.trials["row"].to_pylist() == [3, 4, 5, 6]
    assert excluded(chosen) == [(8, reason)]
    assert chosen.warnings == [f"1 of 5 rows left out: {reason}."]


@pytest.mark.parametrize(
    ("content", "message", "row", "column"),
    [
        (CLEAN + "Zoë,fast,1", "'fast' is not a number", 6, "rt"),
        (CLEAN + "Zoë,1e,1", "'1e' is not a number", 6, "rt"),
        (CLEAN + "Zoë,1700000000000,1", "clock times", 6, "rt"),
        (CLEAN + "Zoë,0.5,2", "not a yes or a no", 6, "correct"),
        (CLEAN + "Zoë,0.5,-1", "may mean a miss", 6, "correct"),
        (CLEAN + "x" * 201 + ",0.5,1", "over 200 characters", 6, "participant"),
        (CLEAN + "Zoë,0,5,1", "has 4 cells", 6, None),
        (CLEAN.replace(".", ","), "has 4 cells", 2, None),
        (CLEAN.replace("001,1.25", '"001,1.25'), "opens a quote", 3, None),
        (CLEAN.replace(",", " ") + "Zoë 1", "has 2 cells", 6, None),
        (recoded(["512", "1.250", "734", "1.034"], delimiter=";"), "decimal or thousands", 3, "rt"),
    ],
)
def test_a_wrong_cell_is_named(content, message, row, column):
    with pytest.raises(InputError, match=message) as raised:
        select(content)
    assert (raised.value.row, raised.value.column) == (row, column)


@pytest.mark.parametrize(
    ("content", "spec", "message", "pointer"),
    [
        ("", {}, "empty", "/file"),
        (LINES[0], {}, "rows of data", "/file"),
        (b"PK\x03\x04" + bytes(range(256)), {}, "not a table", "/file"),
        (CLEAN.encode("cp1252"), {"read": {"encoding": "utf-8"}}, "not utf-8", "/read/encoding"),
        (CLEAN, {"read": {"header_row": 9}}, "only 5 rows", "/read/header_row"),
        (recoded(header="who,rt,correct"), {}, "'who'.* or give null", "/columns/participant"),
        (recoded(header="participant,time,correct"), {}, "No column was found for rt", "/columns/rt"),
        ("id,rt,rt,correct\n1,0.5,0.6,1", {}, "More than one", "/columns/rt"),
        (CLEAN, {"columns": {"rt": "rtt"}}, "Did you mean 'rt'", "/columns/rt"),
        (CLEAN, {"columns": {"subject": "participant"}}, "no role 'subject'", "/columns/subject"),
        (CLEAN, {"columns": {"study": {"column": "correct", "values": ["S"]}}}, "No row", "/columns/study/values"),
        (recoded(yes="f,word", no="j,word", header="id,rt,response,answer"), {}, "coded", "/columns/answer"),
        (recoded(yes="1,1", no="2,0", header="id,rt,response,answer"), {}, "coded", "/columns/answer"),
        (recoded(yes="y,y", no="n,n", header="id,rt,response,correct"), {}, "score or the right", "/columns/correct"),
        (recoded(["51", "62", "73", "45"]), {}, "unit in doubt", "/units/rt"),
        (CLEAN, {"units": {"rt": "ms"}}, "0.884 ms", "/units/rt"),
        (SAVED["milliseconds"], {"units": {"rt": "s"}}, "884 s", "/units/rt"),
        (CLEAN, {"by": ["session"]}, "no column 'session'", "/by/0"),
        (CLEAN, {"by": ["participant"]}, "always by participant", "/by/0"),
        ("id,rt,correct,status\n1,0.5,1,a", {"by": ["status"]}, "Rename", "/by/0"),
        (CLEAN, {"select": {"where": {"participant": ["Zoe"]}}}, "has '001', 'Zoë'", "/select/where/participant"),
        (CLEAN, {"select": {"rt": [300, 3000]}}, r"rt outside 300 to 3000 s \(4\)", "/select"),
    ],
)
def test_a_wrong_file_or_field_is_named(content, spec, message, pointer):
    with pytest.raises(InputError, match=message) as raised:
        select(content, **spec)
    assert raised.value.pointer == pointer


def test_a_first_row_without_numbers_is_not_taken_for_the_header():
    chosen = select('"","id","rt","correct"\n"a","x",NA,NA\n"b","x",0.5,TRUE')
    assert (trials(chosen), excluded(chosen)) == ([("x", 0.5, True)], [(2, "no response")])


def test_the_decimal_option_settles_a_doubt():
    assert trials(select(recoded(["512", "1.250", "734", "1.034"], delimiter=";"), {"decimal": ","})) == EXPECTED


def test_one_person_needs_no_participant_column():
    assert trials(select("rt,correct\n0.5,1")) == [("1", 0.5, True)]
    assert trials(select("trial,rt,correct\n7,0.5,1", columns={"participant": None})) == [("1", 0.5, True)]


def test_rows_that_are_filtered_out_need_not_make_sense():
    content = (
        "id,phase,censor,rt,correct\n1,intro,,soon,maybe\n1,Test,FALSE,0.5,1\n1,test,TRUE,0.6,1\n1,2.0,no,0.7,STUDY"
    )
    study = {"column": "correct", "values": ["study"]}
    chosen = select(content, columns={"study": study}, select={"where": {"phase": ["test", 2], "censor": [False]}})
    assert trials(chosen) == [("1", 0.5, True)]
    assert excluded(chosen) == [(2, "phase not selected"), (4, "censor not selected"), (5, "study trial")]


def test_near_misses_and_look_alike_labels_are_pointed_out():
    chosen = select("id,rt,response,answer\np1,1,cafe,café\nP1,1,café,café")
    assert [right for _, _, right in trials(chosen)] == [False, True]
    assert "'p1', 'P1'" in chosen.warnings[0]
    assert "only in accents or punctuation" in chosen.warnings[1]


def test_the_papers_filters_keep_55_people_of_the_real_data(shared):
    chosen = select(
        (shared / "data/trials/sense2016_vocabulary_practice.csv").read_bytes(),
        by=["session"],
        columns={"study": {"column": "type", "values": ["study"]}},
        select={"rt": [0.3, 30], "min_trials": 50, "min_errors": 5, "scope": "participant"},
    )
    assert len(set(chosen.keys["participant"].to_pylist())) == 55
    assert chosen.resolved.units.rt == "ms"
    assert len(chosen.trials) + len(chosen.excluded) == 48_785


@given(
    rows=st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from(["None", "01", "1"]), st.integers(-1, 9), st.booleans()),
        min_size=1,
        max_size=60,
    ),
    least=st.integers(0, 4),
    whole_person=st.booleans(),
)
def test_every_row_lands_in_its_fit_or_in_excluded(rows, least, whole_person):
    # Right answers without an RT would be refused as go/no-go data, and so would many trials without one.
    # Runs of equal RTs would be left out as copies.
    untimed = [k for k, row in enumerate(rows) if row[2] <= 0][:9]
    rows = [
        (person, block, rt, False) if k in untimed else (person, block, max(rt, 1) + k / 100, correct)
        for k, (person, block, rt, correct) in enumerate(rows)
    ]
    rows += [("d", "1", 1 + k / 10, True) for k in range(4)]
    content = "id,block,rt,correct\n" + "\n".join(",".join(map(str, row)) for row in rows)
    chosen = select(
        content, by=["block"], select={"min_trials": least, "scope": ["group", "participant"][whole_person]}
    )

    fits = {row[:2]: [i for i, r in enumerate(rows, 2) if r[:2] == row[:2] and r[2] > 0] for row in rows}
    short = [key for key, members in fits.items() if len(members) < least]
    out = {key for key in fits if key in short or (whole_person and key[0] in dict(short))}
    numbers = chosen.trials["row"].to_pylist()
    by_fit = {
        tuple(key.values()): numbers[chosen.sizes[:i].sum() :][: chosen.sizes[i]]
        for i, key in enumerate(chosen.keys.to_pylist())
    }
    assert by_fit == {key: members for key, members in fits.items() if key not in out}
    assert sorted(numbers + chosen.excluded["row"].to_pylist()) == list(range(2, len(rows) + 2))


@given(st.binary(max_size=60) | st.text('01.,; \t"\n\rrt#', max_size=60).map(lambda text: (CLEAN[:23] + text).encode()))
def test_any_bytes_give_trials_or_a_message(content):
    try:
        chosen = select(content)
    except InputError:
        return
    assert all(rt > 0 for _, rt, _ in trials(chosen))
