"""What is not a response is never fitted as one, and a reading that would lose the errors is refused."""

import numpy as np
import pandas as pd
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.science.files.clean_trials import CLEAN, check, reasons, select

MS = CLEAN.assign(rt=(1000 * CLEAN.rt).round().astype(int))


def csv(*frames):
    return pd.concat(frames).to_csv(index=False).encode()


def extra(count, **columns):
    return pd.DataFrame({"participant": ["p3"] * count, "correct": 0} | columns)


@pytest.mark.parametrize(
    ("trials", "rows"),
    [
        (CLEAN, extra(1, rt=999)),
        (CLEAN, extra(2, rt=[99, -99])),
        (CLEAN, extra(1, rt="Inf")),
        (MS, extra(1, rt=99999)),
        (MS, extra(3, rt=999)),
        (MS, extra(6, rt=[3001, 3016, 3003, 3000, 3017, 3150])),
        (CLEAN.assign(timed_out=False), extra(1, rt=3, timed_out=True)),
        (CLEAN.assign(response="z"), extra(3, rt=3, response=["timeout", "", "999"])),
    ],
)
def test_codes_and_timeouts_are_no_responses(trials, rows):
    assert reasons(check(csv(trials, rows))) == {"no response": len(rows)}


def test_999_ms_is_an_rt_where_it_is_no_commoner_than_its_neighbours():
    assert len(select(csv(MS, extra(1, rt=999))).trials) == 61


def test_a_code_is_no_score():
    assert reasons(check(csv(CLEAN, extra(1, rt=0.5, correct=-999)))) == {"not scored": 1}


def test_signed_rts_keep_their_errors():
    check(csv(CLEAN.assign(rt=CLEAN.rt * (2 * CLEAN.correct - 1))))


def test_screens_that_a_column_names_are_no_trials_but_a_condition_of_that_name_is():
    screens = extra(6, rt=[0.5, 8] * 3, trial_type=["fixation", "Instructions"] * 3)
    assert reasons(check(csv(CLEAN.assign(trial_type=["feedback", "none"] * 30), screens))) == {"not a trial": 6}


@pytest.mark.parametrize(
    ("column", "practice", "main"),
    [
        ("blockcode", "compatiblepractice", "test"),
        ("Running[Block]", "PracList", "TestList"),
        ("phase", "training", "post_practice"),
        ("display", "Practice_2", "unpracticed"),
    ],
)
def test_practice_stays_out_unless_it_is_wanted(column, practice, main):
    content = csv(CLEAN.assign(**{column: main}), extra(2, rt=2, **{column: practice}))
    check(content)
    assert len(select(content, select={"keep": ["practice"]}).trials) == 62


def test_errors_that_are_blank_are_refused_until_the_spec_says_so():
    content = csv(CLEAN.assign(correct=CLEAN.correct.map({1: "1", 0: ""})))
    with pytest.raises(InputError, match=r'have no score.*"no": \[null\]'):
        select(content)
    check(content, columns={"correct": {"column": "correct", "values": [True], "no": [None]}})


@pytest.mark.parametrize(
    ("trials", "words"),
    [
        (
            CLEAN.assign(rt=CLEAN.rt.where(CLEAN.correct == 1))[CLEAN.correct.eq(1) | (CLEAN.index % 2 == 0)],
            "errors has an RT",
        ),
        (
            CLEAN.assign(rt=CLEAN.rt.where(CLEAN.index % 3 == 0), correct=(CLEAN.index % 6 == 0) * 1),
            "40 of 60 trials have no RT",
        ),
        (CLEAN.assign(correct=0), "scores all 60 trials as wrong"),
    ],
)
def test_a_reading_that_would_lose_most_rows_or_every_error_is_refused(trials, words):
    with pytest.raises(InputError, match=words):
        select(csv(trials))


def test_a_withheld_press_is_right_in_effects_and_is_refused_by_a_model_of_choices():
    rng = np.random.default_rng(0)
    is_go, correct = np.arange(400) % 4 > 0, rng.random(400) < 0.9
    rts = np.where(is_go == correct, rng.lognormal(-1, 0.2, 400), np.nan)
    columns = {"participant": np.arange(400) // 40, "cue": np.where(is_go, "go", "stop"), "rt": rts, "correct": correct}
    content = csv(pd.DataFrame(columns).assign(response=np.where(rts > 0, "space", "")))
    with pytest.raises(InputError, match=r'right not to respond.*"cue": \["go"\]'):
        select(content)
    assert len(select(content, select={"where": {"cue": ["go"]}}).trials) == (is_go & correct).sum()
    effects = run_job("effects", data=content, outcomes=["correct"], formula="~ cue")
    assert effects.reading[-1].endswith(f"accuracy {correct.mean():.1%}.")


def test_catch_trials_that_nobody_answers_do_no_harm():
    check(csv(CLEAN.assign(kind="choice"), extra(6, correct=1, kind="catch")))


def test_a_filter_can_be_a_range():
    content = csv(CLEAN.assign(motion=np.arange(60) / 100))
    check(content, CLEAN[10:21], select={"where": {"motion": {"min": 0.1, "max": 0.2}}})
    with pytest.raises(InputError, match="No row holds a number from 1 to inf"):
        select(content, select={"where": {"motion": {"min": 1}}})
