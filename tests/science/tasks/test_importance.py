import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.tables import from_table

ZERO_BACK = {"name": "actr_zero_back"}
FITS = {"select": {"above_chance": False}, "method": {"intervals": False}}


def fitted(model, people=30, fit=FITS, **fields):
    trials = run_job("simulate", model=model, participants=people, **fields).tables["trials"]
    return run_job("fit", data=trials, model=model, **fit)


def test_every_round_is_the_papers_procedure():
    fit = fitted(ZERO_BACK | {"parameters": {"F": {"free": True}}}, people=12)
    job, model = run_job("importance", job=fit, runs=20), MODELS["actr_zero_back"]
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
    ("model", "varied", "spread"),
    [("actr_zero_back", "Wg", [0.2, 1.8]), ("actr_zero_back", "c", [-0.8, 0.4]), ("actr_lba", "mu_c", [-1.5, 1])],
)
def test_the_one_parameter_in_which_people_differ_ranks_first(model, varied, spread):
    values = {parameter.name: parameter.typical for parameter in MODELS[model].parameters}
    fit = fitted({"name": model}, trials=240, values=values | {varied: {"uniform": spread}})
    job = run_job("importance", job=fit, runs=30)
    assert job.rows("ranking")[0]["parameter"] == varied
    assert any("depend on the anchor" in warning for warning in job.warnings) == (model == "actr_zero_back")


def test_fits_without_estimates_are_left_out():
    trials = run_job("simulate", model=ZERO_BACK, participants=8).tables["trials"]
    halves = trials.append_column("half", pa.array(np.tile(np.repeat(["a", "b"], 44), 8)))
    fit = run_job("fit", data=halves, model=ZERO_BACK, by=["half"], **FITS | {"method": {"name": "ml"}})
    assert "of 16 fits lack an estimate" in run_job("importance", job=fit, runs=5).warnings[0]


def test_what_cannot_be_ranked_is_refused():
    with pytest.raises(InputError, match="must be a fit"):
        run_job("importance", job=run_job("simulate", model=ZERO_BACK))
    with pytest.raises(InputError, match="needs 3 people"):
        run_job("importance", job=fitted(ZERO_BACK, people=2))
    one_free = ZERO_BACK | {"parameters": {name: {"fixed": 0.5} for name in ("c", "Wi", "d")}}
    with pytest.raises(InputError, match="nothing to rank"):
        run_job("importance", job=fitted(one_free, people=3))
