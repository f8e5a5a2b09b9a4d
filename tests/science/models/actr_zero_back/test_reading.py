import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.chance import above_chance

MODEL = {"name": "actr_zero_back"}
COLUMNS = ("participant", "block", "kind", "onset", "category", "item", "response", "rt")


@pytest.fixture(scope="module")
def events():
    values = {"lapse": 0.05, "c": -0.7}
    return run_job("simulate", model=MODEL, participants=2, values=values).rows("trials")


def saved(events, columns=COLUMNS, **changes):
    """`changes` make a column from each event."""
    writer = csv.writer(sink := io.StringIO())
    writer.writerow(names := list(dict.fromkeys([*columns, *changes])))
    writer.writerows([changes[name](event) if name in changes else event[name] for name in names] for event in events)
    return sink.getvalue().encode()


def fit(content, model=MODEL, **fields):
    return run_job("fit", data=content, model=model, method={"intervals": False}, **fields)


def estimates(job):
    return job.tables["estimates"]["estimate"].to_pylist()


def coded(**codes):
    return lambda event: codes.get(event["response"], "")


@pytest.mark.parametrize(
    "changes",
    [
        {"onset": lambda e: round(1000 * e["onset"]), "rt": lambda e: round(1000 * (e["rt"] or 0))},
        {"onset": lambda e: 1_700_000_000_000 + round(1000 * e["onset"])},
        {"rt": lambda e: e["rt"] or "NA", "response": lambda e: e["response"] or "NA"},
        {"rt": lambda e: e["rt"] or -1, "response": coded(target=1, nontarget=0)},
        {"response": coded(target="Target", nontarget="Non-Target"), "kind": lambda e: e["kind"].upper()},
        {"item": lambda e: e["item"].upper() if e["kind"] == "cue" else e["item"]},
        {"run": lambda e: (e["block"] + 3) // 4, "onset": lambda e: e["onset"] % 86525},
        {"session": lambda e: (e["block"] + 3) // 4},
        {"duration": lambda e: 2.5 if e["kind"] == "cue" else 2, "trial_type": lambda e: e["trial_type"]},
        {"trial_type": lambda e: "image-keyboard-response"},
    ],
)
def test_other_codings_give_the_clean_files_result(events, changes):
    assert estimates(fit(saved(events, **changes))) == pytest.approx(estimates(fit(saved(events))), abs=1e-5)


def test_the_key_can_come_from_a_score_or_from_named_codes(events):
    clean = estimates(fit(saved(events)))
    assert estimates(fit(saved(events, [*COLUMNS[:6], "rt", "correct"]))) == clean
    keys = saved(events, response=coded(target="j", nontarget="f"))
    assert estimates(fit(keys, columns={"response": {"column": "response", "values": ["j"]}})) == clean
    with pytest.raises(InputError, match=r"'j' is not a yes or a no. Use target and nontarget"):
        fit(keys)


def test_people_may_be_interleaved_and_other_rows_mixed_in(events):
    rest = events[0] | {"kind": "fixation", "onset": None, "item": None}
    job = fit(saved([rest, *sorted(events, key=lambda event: event["onset"]), rest]))
    assert estimates(job) == estimates(fit(saved(events)))
    assert [row["row"] for row in job.rows("excluded")] == [2, len(events) + 3]


@pytest.mark.parametrize(
    ("index", "change", "column", "words"),
    [
        (0, {"kind": "stimulus"}, "kind", "before any cue"),
        (88, {"kind": "stimulus"}, "kind", "before any cue"),
        (11, {"kind": "stimulus"}, "kind", "before any cue in its block"),
        (5, {"kind": "stimlus"}, "kind", "neither cue nor stimulus"),
        (5, {"onset": 10}, "onset", "not after the onset before it"),
        (44, {"onset": 0}, "onset", "a clock that restarts"),
        (5, {"onset": None}, "onset", "needs an onset"),
        (5, {"onset": 11}, "onset", "still shown"),
        (5, {"item": None}, "item", "does not name the item"),
        (5, {"category": "NA"}, "category", "does not name the category"),
        (5, {"rt": "slow"}, "rt", "not a number"),
    ],
)
def test_a_schedule_that_the_model_cannot_run_is_refused_with_its_row(events, index, change, column, words):
    with pytest.raises(InputError, match=words) as refusal:
        fit(saved([event | change if k == index else event for k, event in enumerate(events)]))
    assert (refusal.value.row, refusal.value.column) == (index + 2, column)


def test_sessions_cannot_take_turns(events):
    with pytest.raises(InputError, match=r"Row 24, column 'session'.*comes again"):
        fit(saved(events, session=lambda event: event["block"] % 2))


def test_another_response_window_must_be_stated(events):
    slow = saved(events, onset=lambda e: 2 * e["onset"], rt=lambda e: e["rt"] and e["rt"] + 1.8)
    with pytest.raises(InputError, match="stimulus_duration"):
        fit(slow)
    assert all(fit(slow, MODEL | {"stimulus_duration": 4}).tables["fits"]["fitted"].to_pylist())


def test_a_trial_that_is_not_scored_is_still_remembered(events):
    everyone = {"above_chance": False}
    job = fit(saved(events), select=everyone | {"rt": [0.55, 2], "renormalize": False})
    gone = [e for e in events if not (e["rt"] or 1) < 0.55]
    assert len(job.tables["trials"]) == len(events)
    assert (
        len(job.tables["excluded"]) == len(events) - len(gone) == 160 - sum(job.tables["fits"]["n_trials"].to_pylist())
    )
    assert estimates(job) == estimates(fit(saved(events, study=lambda e: (e["rt"] or 1) < 0.55), select=everyone))
    assert estimates(job) != estimates(fit(saved(gone), select=everyone))


def test_sessions_can_be_fitted_apart(events):
    job = fit(
        saved(events, session=lambda event: (event["block"] + 3) // 4), by=["session"], select={"above_chance": False}
    )
    assert [(row["session"], row["n_trials"]) for row in job.rows("fits")] == [("1", 40), ("2", 40)] * 2


@pytest.mark.parametrize(("trial_type", "trials", "least"), [("target", 16, 12), ("lure", 24, 17), ("nonlure", 40, 26)])
def test_people_at_chance_are_excluded_and_listed(events, trial_type, trials, least):
    perfect = [event | {"correct": True, "rt": event["rt"] or 0.7} for event in events]
    for person, right in (("1", least), ("2", least - 1)):
        of_type = [event for event in perfect if (event["participant"], event["trial_type"]) == (person, trial_type)]
        assert len(of_type) == trials
        for k, event in enumerate(of_type[right:]):
            event |= {"correct": False} if k % 2 else {"rt": None}
    content = saved(perfect, [*COLUMNS[:6], "rt", "correct"])
    job = fit(content)
    assert job.tables["fits"]["participant"].to_pylist() == ["1"]
    assert {(row["participant"], row["reason"]) for row in job.rows("excluded")} == {
        ("2", f"not above chance on {trial_type} trials")
    }
    assert "not above chance ('2')" in job.warnings[0]
    assert len(fit(content, select={"above_chance": False}).tables["fits"]) == 2


@given(st.integers(1, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_the_test_against_chance_is_scipys(score):
    right, trials = score
    expected = trials < 5 or binomtest(right, trials, alternative="greater").pvalue < 0.05
    assert above_chance(np.array([right]), np.array([trials]))[0] == expected


def test_too_long_a_schedule_is_refused(events):
    long = [events[min(k, 1)] | {"onset": 2.5 * k} for k in range(1025)]
    with pytest.raises(InputError, match=r"Row 1026.*1,024 events"):
        fit(saved(long), MODEL | {"base_level": "exact"})


def test_a_cue_that_no_stimulus_matches_brings_a_warning(events):
    job = fit(saved(events, item=lambda e: e["item"] + ".png" * (e["kind"] == "cue" and e["block"] == 2)))
    assert "2 blocks have no target" in job.warnings[0]
    assert "(rows 13, 101)" in job.warnings[0]
