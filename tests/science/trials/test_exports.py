"""Every lab program's export must give the trials of the clean file."""

import json

import pandas as pd
import pytest

from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped
from tests.science.files.clean_trials import CLEAN, PEOPLE, check, reasons, select
from tests.science.trials.exports import (
    edataaid,
    eprime_log,
    gorilla,
    inquisit,
    jspsych,
    labjs,
    opensesame,
    psychopy,
    psytoolkit,
)


def exported(program):
    encoding = {psychopy: "utf-8-sig", edataaid: "utf-16", eprime_log: "utf-16"}.get(program, "utf-8")
    return {
        f"{name}.txt": program(name, list(zip(person.correct, person.rt, strict=True))).encode(encoding)
        for name, person in PEOPLE.items()
    }


@pytest.mark.parametrize(
    ("program", "others"),
    [
        (psychopy, 2),
        (jspsych, 22),
        (opensesame, 0),
        (edataaid, 1),
        (eprime_log, 1),
        (gorilla, 43),
        (inquisit, 2),
        (labjs, 43),
    ],
)
def test_an_export_needs_no_options_and_accounts_for_every_row(program, others):
    files, left_out = exported(program), {"not a trial": 3 * others} if others else {}
    assert reasons(check(zipped(files))) == left_out | {"no response": 3}
    check(files["007.txt"], CLEAN[:20][["correct", "rt"]])
    censored = select(zipped(files), deadline=3)
    assert (censored.trials["rt"].null_count, reasons(censored)) == (3, left_out)


@pytest.mark.parametrize("program", [gorilla, inquisit, psychopy])
def test_an_export_is_recognised_after_r_has_respelled_its_names(program):
    def respelled(content):
        header, _, rows = content.partition(b"\n")
        return header.replace(b" ", b".").upper() + b"\n" + rows

    check(zipped({name: respelled(content) for name, content in exported(program).items()}))


def test_eprimes_blocks_hand_their_values_down():
    assert select(exported(eprime_log)["007.txt"], by=["Block"]).sizes.tolist() == [5, 15]


def test_two_parts_with_responses_must_be_told_apart():
    content = (
        CLEAN.rename(columns={"rt": "a.rt", "correct": "a.corr"}).assign(**{"b.rt": 1, "b.corr": 1}).to_csv().encode()
    )
    with pytest.raises(InputError, match=r"could be rt: 'a.rt', 'b.rt'"):
        select(content)
    check(content, columns={"rt": "a.rt"})


def test_psychopys_copy_of_a_component_under_its_loop_leaves_no_doubt():
    named = CLEAN.rename(columns={"rt": "key_resp.rt", "correct": "key_resp.corr"})
    check(named.assign(**{"trials.key_resp.rt": CLEAN.rt, "trials.key_resp.corr": CLEAN.correct}).to_csv().encode())


def test_a_lone_file_of_psychopys_needs_no_id():
    check(psychopy("", CLEAN[:20][["correct", "rt"]].to_numpy(dtype=object)).encode(), CLEAN[:20][["correct", "rt"]])


def test_psychopys_short_first_loop_may_be_practice():
    named = CLEAN.rename(columns={"rt": "a.rt", "correct": "a.corr"})
    content = (
        pd.concat([named[:4].assign(**{"a.rt": 2, "trials.thisN": 1}), named.assign(**{"trials_2.thisN": 1})])
        .to_csv()
        .encode()
    )
    with pytest.raises(InputError, match=r'may be practice.*"trials_2.thisN": {"min": 0}'):
        select(content)
    check(content, select={"where": {"trials_2.thisN": {"min": 0}}})


def test_the_runs_in_one_file_of_jspsychs_are_people():
    runs = [row for content in exported(jspsych).values() for row in json.loads(content)]
    assert check(json.dumps(runs).encode(), CLEAN[["correct", "rt"]]).sizes.tolist() == [20] * 3


def test_psytoolkits_status_is_found_and_its_survey_is_passed_over():
    trials = [(int(k % 5 > 0), rt) for k, rt in enumerate(CLEAN.rt)]
    files = {"a.2026-01-05-1000.data.f3.txt": psytoolkit("", trials), "s.f3.txt": "l: age\nt: 30\n"}
    chosen = check(zipped(files), pd.DataFrame(trials, columns=["correct", "rt"]))
    assert reasons(chosen) == {"no response": 1}


def test_fast_dms_names_come_from_its_control_file_and_its_coding_may_be_in_doubt():
    trials = CLEAN.assign(side=[0, 1] * 30, correct=(CLEAN.index % 7 > 0) * 1)

    def folder(response):
        lines = trials.assign(response=response).to_csv(
            columns=["side", "response", "rt"], sep=" ", header=False, index=False
        )
        return zipped({"experiment.ctl": 'format side RESPONSE TIME\nload "data/*.dat"\n', "data/1.dat": lines})

    check(folder(trials.correct), trials[["correct", "rt"]])
    by_response = folder((trials.side == trials.correct) * 1)
    with pytest.raises(InputError, match="may say which response was given"):
        select(by_response)
    check(by_response, trials[["correct", "rt"]], columns={"answer": "side"})
