from functools import cache

import hypothesis
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.registry import METHODS
from cogfit_science.models.registry import MODELS
from cogfit_science.specs.errors import InputError
from tests.science.tasks.cases import slow
from tests.support.cohorts import study


def run(content, model="actr_lba", **fields):
    return run_job("fit", data=content, model={"name": model}, **fields)


def test_a_persons_numbers_do_not_depend_on_who_else_is_fitted():
    everyone = study(30, 60, seed=1)
    last = b"\n".join(line for line in everyone.splitlines() if line.startswith((b"participant", b"p29,")))
    together = run(everyone, method={"starts": 40})
    assert together.units > 1
    assert together.tables["estimates"][-12:].equals(run(last, method={"starts": 40}).tables["estimates"])


def test_information_criteria_count_the_free_parameters():
    (row,) = run(study(1, 100, seed=1)).tables["fits"].to_pylist()
    assert row["aic"] == pytest.approx(12 - 2 * row["loglik"])
    assert row["bic"] == pytest.approx(6 * 4.605170186 - 2 * row["loglik"])


def test_a_job_in_which_nobody_can_be_fitted_still_has_its_tables():
    combined = run(study(2, 3, seed=1))
    assert len(combined.tables["estimates"]) == 0
    assert combined.tables["estimates"].schema.field("estimate").type == pa.float64()
    assert combined.warnings == ["2 of 2 fits could not be made ('p0', 'p1'); the table 'fits' says why."]


def settings(parameter):
    low, high = parameter.bounds
    value = st.sampled_from([low, high, parameter.typical]) | st.floats(low, high, allow_subnormal=False)
    pair = st.lists(value, min_size=2, max_size=2, unique=True).map(sorted)
    shapes = st.tuples(st.sampled_from([1, 2, 500]), st.sampled_from([1, 3, 1000]))
    spread = st.tuples(st.sampled_from([-1000, 0, 0.5, 30]), st.sampled_from([1e-4, 1, 1e6]))
    families = {"normal": spread, "lognormal": spread, "gamma": shapes, "beta": shapes, "uniform": pair}
    prior = st.one_of(st.fixed_dictionaries({name: numbers}) for name, numbers in families.items())
    free = st.fixed_dictionaries({"free": st.just(True)}, optional={"bounds": pair, "prior": prior})
    return st.fixed_dictionaries({"fixed": value}) | free


@cache
def one_person(model):
    return run_job("simulate", model={"name": model}, participants=1, trials=40).tables["trials"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("model", "examples"), [("lnr", 25), *slow(*((model, 100) for model in MODELS))])
def test_any_spec_is_refused_at_once_or_runs_to_sound_tables(model, examples):
    drawing = given(data=st.data(), method=st.sampled_from(list(METHODS)))
    hypothesis.settings(max_examples=examples)(drawing(check_any_spec))(model)


def check_any_spec(model, data, method):
    # At their extremes ddm's two ranges together take seconds a fit, so test_wiener.py has the corners of sw.
    choices = {p.name: settings(p) for p in MODELS[model].parameters if p.name != "sw"}
    parameters = data.draw(st.fixed_dictionaries({}, optional=choices))
    spec = {"model": {"name": model, "parameters": parameters}, "method": {"name": method}, "runs": 5}
    try:
        job = run_job("fit", data=one_person(model), select={"above_chance": False}, **spec)
    except InputError:
        return
    tables = job.tables
    assert tables["fits"]["converged"][0].as_py() or tables["fits"]["message"][0].as_py()
    for row in tables["estimates"].to_pylist():
        assert (row["estimate"] is None) == (row["status"] == "unidentified")
        setting = job.spec["model"]["parameters"].get(row["parameter"], {})
        if bounds := setting.get("bounds"):
            ascending = [bounds[0], row["lower"], row["estimate"], row["upper"], bounds[1]]
            assert np.diff([value for value in ascending if value is not None]).min() > -1e-9


def test_each_persons_fastest_rt_bounds_only_their_own_t_er():
    people = run_job(
        "simulate", model={"name": "actr_lba"}, values=b"participant,t_er,lapse\na,0.2,0\nb,2,0\n", trials=500
    )
    model = {"name": "actr_lba", "parameters": {"lapse": {"fixed": 0}}}
    job = run_job("fit", data=(people, "trials"), model=model, method={"intervals": False})
    estimates = [row["estimate"] for row in job.rows("estimates") if row["parameter"] == "t_er"]
    assert estimates == pytest.approx([0.2, 2], abs=0.08)
