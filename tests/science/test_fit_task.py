import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cohorts import study
from cogfit_science.errors import InputError
from cogfit_science.models import MODELS
from cogfit_science.readers.delimited import read_delimited
from cogfit_science.readers.table import ReadOptions
from cogfit_science.tasks import fit


def run(content, model="actr_lba", **fields):
    spec = fit.FitSpec(task="fit", data="", seed=1, model={"name": model}, **fields)
    resolved, step = fit.plan(spec, {"data": read_delimited(content, ReadOptions())})
    return resolved, step, fit.combine(resolved, [fit.run(resolved, unit) for unit in step.units])


def test_a_persons_numbers_do_not_depend_on_who_else_is_fitted():
    everyone = study(30, 60, seed=1)
    last = b"\n".join(line for line in everyone.splitlines() if line.startswith((b"participant", b"p29,")))
    _, planned, together = run(everyone, method={"starts": 40})
    assert len(planned.units) > 1
    assert together.tables["estimates"][-12:].equals(run(last, method={"starts": 40})[2].tables["estimates"])


def test_information_criteria_count_the_free_parameters():
    (row,) = run(study(1, 100, seed=1))[2].tables["fits"].to_pylist()
    assert row["aic"] == pytest.approx(12 - 2 * row["loglik"])
    assert row["bic"] == pytest.approx(6 * 4.605170186 - 2 * row["loglik"])


def test_a_job_in_which_nobody_can_be_fitted_still_has_its_tables():
    combined = run(study(2, 3, seed=1))[2]
    assert len(combined.tables["estimates"]) == 0
    assert combined.tables["estimates"].schema.field("estimate").type == pa.float64()
    assert combined.warnings == ["2 of 2 groups could not be fitted ('p0', 'p1'); the table 'fits' says why."]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_recovers_its_own_typical_values(name):
    truth = {parameter.name: parameter.typical for parameter in MODELS[name].parameters}
    trials = MODELS[name].simulate(truth, 20_000, np.random.default_rng(0))
    lines = [",".join(trials), *(",".join(map(str, row)) for row in zip(*trials.values(), strict=True))]
    for row in run("\n".join(lines).encode(), name)[2].tables["estimates"].to_pylist():
        if row["parameter"] in truth:
            assert row["estimate"] == pytest.approx(truth[row["parameter"]], abs=3 * (row["se"] or 0))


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


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    parameters=st.fixed_dictionaries({}, optional={p.name: settings(p) for p in MODELS["actr_lba"].parameters}),
    method=st.sampled_from(["map", "ml"]),
)
def test_any_spec_is_refused_at_once_or_runs_to_sound_tables(parameters, method):
    spec = fit.FitSpec(
        task="fit", data="", seed=1, model={"name": "actr_lba", "parameters": parameters}, method={"name": method}
    )
    try:
        resolved, step = fit.plan(spec, {"data": read_delimited(study(1, 40, seed=1), ReadOptions())})
    except InputError:
        return
    tables = fit.run(resolved, step.units[0])
    assert tables["fits"]["converged"][0].as_py() or tables["fits"]["message"][0].as_py()
    for row in tables["estimates"].to_pylist():
        assert (row["estimate"] is None) == (row["status"] == "unidentified")
        setting = resolved.model.parameters.get(row["parameter"])
        if setting and setting.bounds:
            found = [setting.bounds[0], row["lower"], row["estimate"], row["upper"], setting.bounds[1]]
            assert np.diff([value for value in found if value is not None]).min() > -1e-9
