"""A fit's figures draw the numbers of its tables and its trials."""

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job
from tests.science.reporting.drawn import figure_of, panel, points, segments, tick_labels
from tests.support.independent import races

QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    return [races.lnr(rng, 400, t0=t0) for t0 in (0.2, 0.3, 0.4)]


@pytest.fixture(scope="module")
def fit(people):
    return run_job("fit", data=races.study(people), model={"name": "lnr"}, runs=2)


def test_each_cell_has_a_strip_of_its_estimates_and_their_median(fit):
    axes = panel(fit, "estimates", ylabel="m")
    assert (axes.get_xlabel(), tick_labels(axes.xaxis)) == ("match", ["false", "true"])
    rows = [row for row in fit.rows("estimates") if row["parameter"] == "m"]
    for place, match in enumerate(("false", "true")):
        expected = [row["estimate"] for row in rows if row["match"] == match]
        assert [y for x, y in points(axes) if round(x) == place] == expected
        assert np.median(expected) in axes.lines[0].get_ydata()


def test_predictions_are_drawn_against_what_was_observed(fit):
    for measure, label in (("rt", "mean RT (s)"), ("accuracy", "accuracy")):
        axes = panel(fit, "predictions", xlabel=f"Observed {label}", ylabel=f"Predicted {label}")
        expected = [[row[f"observed_{measure}"], row[f"predicted_{measure}"]] for row in fit.rows("predictions")]
        assert points(axes).tolist() == expected


def test_the_histogram_counts_each_participant_at_their_accuracy(fit, people):
    axes, accuracies = panel(fit, "performance", xlabel="Accuracy"), [person["correct"].mean() for person in people]
    bars = [(bar.get_x(), bar.get_x() + bar.get_width(), bar.get_height()) for bar in axes.patches]
    assert [height for *_, height in bars] == [sum(left < x < right for x in accuracies) for left, right, _ in bars]
    assert sum(height for *_, height in bars) == 3
    assert axes.lines[0].get_xdata()[0] == pytest.approx(np.mean(accuracies))


def test_a_density_has_errors_on_the_left_and_the_area_of_the_trials_that_it_spans(fit, people):
    for axes, person in zip(figure_of(fit, "distributions").axes, people, strict=True):
        times, density = axes.lines[0].get_data()
        for is_side, response in ((times < 0, ~person["correct"]), (times > 0, person["correct"])):
            share = np.mean(response & (person["rt"] < times.max()))
            assert np.trapezoid(density[is_side], times[is_side]) == pytest.approx(share, abs=0.03)


def test_quantiles_are_averaged_over_people_and_stand_at_their_responses_share(fit, people):
    errors, fitted_errors, corrects, fitted_corrects = figure_of(fit, "quantiles").axes[0].lines
    for observed, fitted, is_correct in ((errors, fitted_errors, False), (corrects, fitted_corrects, True)):
        rts = [person["rt"][person["correct"] == is_correct] for person in people]
        expected = np.mean([np.quantile(each, QUANTILES) for each in rts], axis=0)
        assert observed.get_ydata() == pytest.approx(expected, abs=5e-4)  # The study's RTs are rounded to ms.
        assert observed.get_xdata() == pytest.approx(sum(map(len, rts)) / 1200)
        assert fitted.get_xydata() == pytest.approx(observed.get_xydata(), rel=0.12)


def test_the_checks_show_each_rows_band_prediction_and_observation(fit):
    axes = panel(fit, "checks", ylabel="Correct RTs (s)")
    rows = [row for row in fit.rows("checks") if row["response"] == "correct"]
    bands = np.array([(bar.get_y(), bar.get_y() + bar.get_height()) for bar in axes.patches])
    assert bands == pytest.approx(np.array([(row["lower"], row["upper"]) for row in rows]))
    assert segments(axes)[:, 0, 1].tolist() == [row["predicted"] for row in rows]
    assert sorted(y for line in axes.lines for y in line.get_ydata()) == [row["observed"] for row in rows]
