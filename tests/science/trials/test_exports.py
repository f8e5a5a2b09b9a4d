"""Every lab program's export must give the trials of the clean file."""

import json

import pandas as pd
import pytest

from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped
from tests.science.files.clean_trials import CLEAN, PEOPLE, check, reasons, select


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
    return json.dumps(
        [record | {"trial_index": k, "time_elapsed": 900 * k} for k, record in enumerate(records)]
    ).encode()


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
        {"ExperimentName": "A", "Subject": name, "Session": 1} | frame for frame in [{"Pause.RT": 5}, *_frames(trials)]
    ]
    return ("C:\\data\\A.emrg3\r\n" + as_text(records, sep="\t", lineterminator="\r\n")).encode("utf-16")


def eprime_log(name, trials):
    def frame(level, values):
        lines = [f"Level: {level}", "*** LogFrame Start ***", *(f"{k}: {v}" for k, v in values.items())]
        return ["\t" * (level - 1) + line for line in (*lines, "*** LogFrame End ***")]

    lines = ["*** Header Start ***", "LevelName: Session", f"Subject: {name}", "*** Header End ***"]
    frames = _frames(trials)
    lines += frame(2, {"Procedure": "Instructions"})
    for block, of_block in enumerate((frames[:5], frames[5:])):
        lines += [line for values in of_block for line in frame(3, values)] + frame(2, {"Block": block})
    return "\r\n".join(lines + frame(1, {"Experiment": "A"})).encode("utf-16")


def exported(program):
    return {
        f"{name}.txt": program(name, list(zip(person.correct, person.rt, strict=True)))
        for name, person in PEOPLE.items()
    }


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
