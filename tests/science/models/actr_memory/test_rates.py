"""What actr_memory makes of a whole study: its items, its thresholds, its forecasts and SlimStampen's rates."""

import numpy as np
import pytest
from scipy.special import expit

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.support.independent import memory, races

MODEL, QUICK = {"name": "actr_memory"}, {"method": {"intervals": False}, "checks": {"skip": True}}
DIFFICULTIES = np.random.default_rng(0).normal(0, 0.5, 15)
THRESHOLDS = np.random.default_rng(1).normal(-1.2, 0.6, 12)


def of(job, parameter):
    return job.tables["estimates"].to_pandas().query("parameter == @parameter")


@pytest.fixture(scope="module")
def adaptive():
    rng = np.random.default_rng(0)
    people = [memory.adaptive_learner(rng, DIFFICULTIES, 150, tau=tau) for tau in THRESHOLDS]
    return run_job("fit", data=races.study(people), model=MODEL | {"forecast": [60, 86_400]}, **QUICK)


def test_the_items_table_has_their_difficulties(adaptive):
    items = adaptive.tables["items"].to_pandas().sort_values("item", key=lambda labels: labels.astype(int))
    truth = DIFFICULTIES - DIFFICULTIES.mean()
    assert np.corrcoef(items.difficulty, truth)[0, 1] > 0.95
    assert ((items.lower < truth) & (truth < items.upper)).mean() >= 0.8
    assert of(adaptive, "w_item").estimate.median() == pytest.approx(DIFFICULTIES.std(), rel=0.25)


def test_an_adaptive_schedule_shares_the_threshold_and_allows_for_its_spread(adaptive):
    tau = of(adaptive, "tau")
    assert set(tau.status) == {"shared"}
    assert tau.estimate.nunique() == 1
    assert tau.se.median() == pytest.approx(THRESHOLDS.std(), rel=0.5)


def test_a_fixed_schedule_leaves_each_learner_their_threshold():
    rng = np.random.default_rng(0)
    job = run_job("fit", data=races.study([memory.learner(rng, tau=tau) for tau in THRESHOLDS]), model=MODEL, **QUICK)
    tau = of(job, "tau").sort_values("participant", key=lambda labels: labels.astype(int))
    assert set(tau.status) == {"pooled"}
    assert np.corrcoef(tau.estimate, THRESHOLDS)[0, 1] > 0.7
    assert set(of(job, "w_item").status) == {"fixed"}


def test_forecasts_cover_the_true_chance_and_say_when_they_reach_beyond_the_lags(adaptive):
    trials, forecast = (adaptive.tables[name].to_pandas() for name in ("activations", "forecast"))
    covered = []
    for row in forecast.itertuples():
        mine = trials[trials.participant == row.participant]
        lags = mine.onset.max() + row.delay - mine.onset[mine.item == row.item]
        level = np.log((lags**-0.5).sum()) - DIFFICULTIES[int(row.item)]
        covered.append(row.lower <= expit((level - THRESHOLDS[int(row.participant)]) / 0.3) <= row.upper)
        assert row.extrapolated == (lags.min() > mine.lag.max())
    assert np.mean(covered) > 0.88
    assert (forecast.upper - forecast.lower)[forecast.delay == 60].median() < 0.5


@pytest.mark.parametrize(("shortest", "status"), [(100, "trade_off"), (3, "estimated")])
def test_a_decay_that_trades_off_with_the_threshold_is_not_called_estimated(shortest, status):
    rng, studied = np.random.default_rng(0), 300.0 * np.arange(300)
    onsets = np.column_stack([studied, studied + np.geomspace(shortest, 240, 300)]).ravel()
    person = memory.learner(rng, tau=-2.4, schedule={"item": np.arange(600) // 2, "onset": onsets})
    model = MODEL | {"latency": False, "parameters": {"s": {"fixed": 0.3}, "s_item": {"fixed": 0}}}
    job = run_job("fit", data=races.study([person]), model=model, units={"onset": "s"})
    assert of(job, "d").status.item() == of(job, "tau").status.item() == status


def slimstampen_rate(onsets, rts, correct, reading):
    """States the procedure as the system has it, with each trace's decay stored and then revised."""

    def activation(now, shift=0):
        return np.log(sum((now - then) ** -(decay + shift) for then, _, decay in traces if then < now) or 1e-300)

    def error(shift):
        recent = range(max(1, len(traces) - 5), len(traces))
        return sum(abs(seen[k] - reading - np.exp(-activation(onsets[k] - 0.1, shift))) for k in recent)

    rate, traces, longest = 0.3, [], 1.5 * (np.exp(0.8) + reading)
    seen = np.minimum(np.where(correct, rts, 60), longest)
    for now, rt in zip(onsets, seen, strict=True):
        traces.append((now, level := activation(now), 0.3))
        if len(traces) >= 3:
            ends = [0, 0.05] if np.exp(-level) + reading < rt else [-0.05, 0]
            for _ in range(6):
                ends[int(error(ends[0]) < error(ends[1]))] = np.mean(ends)
            rate += np.mean(ends)
        traces = [(then, level, 0.25 * np.exp(level) + rate) for then, level, _ in traces]
    return rate


def test_the_preset_gives_slimstampens_rates():
    rng = np.random.default_rng(0)
    people = [memory.adaptive_learner(rng, DIFFICULTIES[:6], 60) for _ in range(2)]
    cues = np.array(["pombe", "what is the capital of Burkina Faso?"])
    table = races.study([person | {"cue": cues[person["item"] % 2]} for person in people])
    job, rates = run_job("fit", data=table, preset="slimstampen", **QUICK), {}
    for (participant, item), rows in table.to_pandas().groupby(["participant", "item"]):
        reading = (0.3, 0.0195 * 36 - 0.1579)[item % 2]
        rates[participant, str(item)] = slimstampen_rate(rows.onset.to_numpy(), rows.rt, rows.correct, reading)
    ours = {(row["participant"], row["item"]): row["rate_of_forgetting"] for row in job.rows("learner_items")}
    assert ours == pytest.approx(rates)
    for table, place, label in (("learner_rates", 0, "participant"), ("items", 1, "item")):
        for row in job.rows(table):
            mean = np.mean([rate for key, rate in rates.items() if key[place] == row[label]])
            assert row["rate_of_forgetting"] == pytest.approx(mean)


def test_the_spread_of_items_takes_no_formula():
    with pytest.raises(InputError, match="give offset a formula"):
        run_job("simulate", model=MODEL | {"parameters": {"s_item": {"formula": "~ kind"}}})
