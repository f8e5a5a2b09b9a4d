"""The figures of a model's process draw its median estimates, and the learning curves draw the trials."""

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job
from tests.science.reporting.drawn import figure_of, panel, tick_labels


def fitted(name, trials):
    people = run_job("simulate", model={"name": name}, participants=3, trials=trials)
    quick = {"method": {"intervals": False}, "checks": {"skip": True}, "select": {"above_chance": False}}
    return run_job("fit", data=(people, "trials"), model={"name": name}, **quick)


def medians(job):
    return job.tables["estimates"].to_pandas().groupby("parameter").estimate.median()


def area(patch):
    x, y = patch.get_paths()[0].vertices.T
    return abs(np.trapezoid(y, x))


def test_the_race_starts_at_t_er_and_its_densities_hold_the_trials():
    job = fitted("actr_lba", 300)
    (densities, race), median = figure_of(job, "race").axes, medians(job)
    *paths, threshold = race.lines
    b = median.F / (1 - median.start_range / 2)
    assert threshold.get_ydata()[0] == pytest.approx(b)
    for (start, height), (_, end) in (path.get_xydata() for path in paths):
        assert (start, end) == pytest.approx((median.t_er, b))
        assert 0 <= height <= b * median.start_range
    corrects, errors = map(area, densities.collections)
    assert corrects + errors == pytest.approx(0.95, abs=0.02)
    assert corrects / 0.95 == pytest.approx(job.tables["trials"]["correct"].to_numpy().mean(), abs=0.1)


def test_the_diffusion_runs_from_its_start_to_a_bound():
    job = fitted("ddm", 100)
    (axes,), median = figure_of(job, "diffusion").axes, medians(job)
    assert tick_labels(axes.yaxis) == ["0", "w a", "a"]
    assert axes.get_yticks() == pytest.approx([0, median.w * median.a, median.a])
    for times, evidence in (path.get_data() for path in axes.lines):
        assert median.t0 <= times[0] <= median.t0 + median.st0
        assert evidence[0] == pytest.approx(median.w * median.a)
        assert ((evidence[:-1] > 0) & (evidence[:-1] < median.a)).all()


def test_the_learning_curve_has_the_accuracy_at_each_showing():
    job = fitted("actr_memory", 200)
    trials = job.tables["activations"].to_pandas().query("scored")
    observed, predicted = panel(job, "learning", ylabel="Accuracy").lines
    first = trials[trials.showing == trials.showing.min()]
    assert observed.get_xydata()[0] == pytest.approx([first.showing.iloc[0], first.correct.mean()])
    assert predicted.get_ydata()[0] == pytest.approx(first.recall.mean())
    lags, recall = panel(job, "forgetting", ylabel="Accuracy").lines[1].get_data()
    assert trials.lag.min() <= min(lags) < max(lags) <= trials.lag.max()
    assert trials.recall.min() <= min(recall) < max(recall) <= trials.recall.max()
