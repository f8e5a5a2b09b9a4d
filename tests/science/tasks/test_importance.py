from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.tables import from_table
from tests.science.reporting.drawn import figure_of, tick_labels
from tests.science.tasks.cases import slow
from tests.support import differing
from tests.support.independent import races
from tests.support.reports import text_of

ZERO_BACK = {"name": "actr_zero_back"}
EVERYONE, QUICK = {"select": {"above_chance": False}}, {"method": {"intervals": False}}
FITS = EVERYONE | QUICK
PAPERS = {"procedure": "decremental"}


def fitted(model, people=30, fit=FITS, **fields):
    trials = run_job("simulate", model=model, participants=people, **fields).tables["trials"]
    return run_job("fit", data=trials, model=model, **fit)


def test_every_round_is_the_papers_procedure():
    fit = fitted(ZERO_BACK | {"parameters": {"F": {"free": True}, "s": {"fixed": 0.2}, "t_shift": {"fixed": 0}}}, 12)
    job, model = run_job("importance", job=fit, runs=20, **PAPERS), MODELS["actr_zero_back"]
    values = fit.tables["estimates"]["estimate"].to_numpy().reshape(12, -1)[:, :8]
    observed = [fit.tables["predictions"][f"observed_{measure}"] for measure in ("rt", "accuracy")]

    def r2(held):
        with_means = np.where([name in held for name in model.names[:8]], values.mean(axis=0), values)
        predicted = [
            model.predict(
                from_table(fit.tables["trials"][88 * k :][:88]),
                with_means[[k]],
                model.alike(88),
                20,
                stream(1, str(k + 1), "predictions"),
            )[0]
            for k in range(12)
        ]
        return [np.corrcoef(x, y)[0, 1] ** 2 for x, y in zip(observed, np.transpose(predicted), strict=True)]

    remaining, dropped, expected = ["c", "Wg", "Wi", "F", "d"], [], []
    while len(remaining) > 1:
        scores = {name: r2([*dropped, name]) for name in remaining}
        dropped.append(max(scores, key=lambda name: sum(scores[name])))
        remaining.remove(dropped[-1])
        expected += [
            (len(dropped), name, *map(pytest.approx, both), name == dropped[-1]) for name, both in scores.items()
        ]
    names = ("round", "left_out", "r2_rt", "r2_accuracy", "dropped")
    assert [tuple(row[name] for name in names) for row in job.rows("importance")] == expected
    assert job.tables["ranking"]["parameter"].to_pylist() == remaining + dropped[::-1]
    assert job.tables["ranking"]["r2_rt"].to_pylist()[::4] == pytest.approx([r2(dropped)[0], r2([])[0]])


@pytest.mark.parametrize(
    ("model", "varied"),
    [("actr_lba", "mu_c"), ("lnr", "s"), *slow(("actr_zero_back", "d"), ("actr_memory", "tau"), ("lba", "t0"))],
)
def test_the_one_parameter_in_which_people_differ_is_the_only_one_ranked(model, varied):
    assert differing.ranked(model, [varied], 1, people=30 if model == "actr_zero_back" else 12) == [varied]


def test_nothing_is_ranked_among_identical_people_though_the_papers_procedure_ranks_all():
    fit = differing.fit("lnr", differing.study("lnr", [], 1, 20)[0], **QUICK)
    job, papers = run_job("importance", job=fit), run_job("importance", job=fit, runs=5, **PAPERS)
    assert (job.spec["procedure"], job.tables["ranking"]["rank"].to_pylist()) == ("held_out", [None] * 3)
    assert "no parameter in which people differ" in text_of(job).result
    (axes,), ranking = figure_of(job, "importance").axes, job.tables["ranking"].to_pydict()
    assert tick_labels(axes.yaxis) == ranking["parameter"]
    assert [bar.get_width() for bar in axes.patches] == ranking["gain"]
    assert axes.get_legend_handles_labels()[1] == ["Adds nothing beyond noise"]
    shares = [bar.get_height() for bar in figure_of(papers, "importance").axes[0].patches]
    assert shares == [row[name] for name in ("r2_rt", "r2_accuracy") for row in papers.rows("ranking")]
    assert papers.tables["ranking"]["rank"].to_pylist() == [1, 2, 3]
    assert "even among identical people" in papers.warnings[0]


def test_each_round_adds_the_parameter_that_gains_most_and_a_shared_one_is_not_tried():
    trials, _ = differing.study("actr_lba", ["mu_c", "t_er"], 1, 12)
    job = run_job("importance", job=differing.fit("actr_lba", trials, {"start_range": {"shared": True}}, **QUICK))
    first, second, *others = job.rows("ranking")
    assert [(row["rank"], row["parameter"]) for row in (first, second)] == [(1, "t_er"), (2, "mu_c")]
    assert {(row["rank"], row["parameter"]) for row in others} == {(None, p) for p in ("mu_f", "sigma_c", "sigma_f")}
    assert job.tables["importance"]["round"].to_pylist() == [1] * 5 + [2] * 4 + [3] * 3
    assert first["gain"] == max(row["gain"] for row in job.rows("importance"))


def test_a_difference_between_conditions_is_not_one_between_people():
    rng = np.random.default_rng(0)
    blocks = np.repeat(["fast", "slow"], 100)
    trials = races.study(
        [races.lnr(rng, 200, t0=0.2 + 0.2 * (blocks == "slow")) | {"block": blocks} for _ in range(10)]
    )
    job = run_job("importance", job=differing.fit("lnr", trials, by=["block"], **QUICK))
    assert job.tables["ranking"]["rank"].null_count == 3


def test_the_papers_preset_brings_its_procedure_and_a_job_that_names_none_is_reported_as_the_papers():
    fit = run_job("fit", preset="rice_stocco_2021", data=differing.study("actr_zero_back", ["Wg"], 1, 5)[0], **EVERYONE)
    job = run_job("importance", job=fit, runs=5)
    assert job.spec["procedure"] == "decremental"
    stored = replace(job, spec={name: value for name, value in job.spec.items() if name != "procedure"})
    assert "decremental leave-one-out" in text_of(stored).methods
    assert stored.figure("importance") == job.figure("importance")
    assert run_job("importance", job=fit, procedure="held_out").rows("ranking")[0]["rank"] == 1


def test_fits_without_estimates_are_left_out():
    trials = run_job("simulate", model=ZERO_BACK, participants=8).tables["trials"]
    halves = trials.append_column("half", pa.array(np.tile(np.repeat(["a", "b"], 44), 8)))
    fit = run_job("fit", data=halves, model=ZERO_BACK, by=["half"], **FITS | {"method": {"name": "ml"}})
    assert "of 16 fits lack an estimate" in run_job("importance", job=fit, runs=5, **PAPERS).warnings[0]


def test_what_cannot_be_ranked_is_refused():
    with pytest.raises(InputError, match="must be a fit"):
        run_job("importance", job=run_job("simulate", model=ZERO_BACK))
    with pytest.raises(InputError, match="needs 3 people"):
        run_job("importance", job=fitted(ZERO_BACK, people=2))
    one_free = ZERO_BACK | {"parameters": {name: {"fixed": 0.2} for name in ("c", "Wi", "s", "t_shift")}}
    one_free["parameters"]["d"] = {"shared": True}
    with pytest.raises(InputError, match="nothing to rank"):
        run_job("importance", job=fitted(one_free, people=3))


@pytest.mark.slow
def test_a_non_decision_time_that_sharing_presses_to_0_is_still_seen_to_differ():
    """Once m differs between these people, one t0 for all of them is best at nearly 0."""
    model = {"name": "lnr", "parameters": {"m": {"formula": "~ match + load"}, "s": {"formula": "~ 1"}}}
    design = {"factors": {"load": ["high", "low"]}, "values": {"m:load[low]": {"normal": [0.1, 0.05]}}}
    people = run_job("simulate", model=model, participants=400, trials=40, **design)
    fit = run_job("fit", data=(people, "trials"), model=model, method={"intervals": False}, checks={"skip": True})
    gains = {row["parameter"]: row["gain"] for row in run_job("importance", job=fit).rows("ranking")}
    assert list(gains) == ["m", "t0", "s"]
    assert gains["t0"] > 300
