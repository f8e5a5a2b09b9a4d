"""A pass through every library that the service uses, which .ci/lowest makes with the lowest versions allowed."""

import io
import json

import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from matplotlib.figure import Figure

from cogfit_science.tasks.regress.brain_figure import glass_brain
from tests.stack import EXAMPLE, cogfit

pytestmark = pytest.mark.slow


def test_the_service_describes_itself(server):
    with server.api() as api:
        assert "/v1/jobs" in api.get("/openapi.json").json()["paths"]
        assert "swagger" in api.get("/docs").text
        assert "cogfit_workers" in api.get("/metrics").text
        assert api.post("/v1/jobs", json={"task": "fit"}).status_code == 422
    assert "Usage" in cogfit(server.home, "fit", "--help").stdout


def test_a_spec_in_yaml_is_fitted_tested_and_reported(server, tmp_path):
    (tmp_path / "spec.yaml").write_text(f"""
        seed: 1
        steps:
          fit: {{task: fit, data: {{file: {json.dumps(str(EXAMPLE))}}}, model: {{name: actr_lba}}, by: [session]}}
          effects: {{task: effects, data: {{step: fit, table: estimates}}, outcomes: [t_er], formula: ~ session}}
    """)
    result = cogfit(server.home, "run", tmp_path / "spec.yaml", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    estimates = pd.read_csv(tmp_path / "out/fit/estimates.csv")
    assert estimates.query("parameter == 't_er'").estimate.between(0.1, 1.5).sum() == 8
    assert all("image/svg+xml" in (tmp_path / f"out/{step}/report.html").read_text() for step in ("fit", "effects"))


def test_a_hierarchical_fit_is_sampled_stored_and_compared(api):
    dataset = api.dataset(pd.read_csv(EXAMPLE).groupby("participant").head(40).to_csv(index=False).encode())
    method = {"name": "bayes", "chains": 2, "draws": 100, "retries": 0}
    jobs = [api.fit(dataset, method=method, seed=seed) for seed in (1, 2)]
    draws = xr.load_dataset(io.BytesIO(api.get(jobs[0]["links"]["files/draws.nc"]).content), group="posterior")
    assert (draws.sizes["chain"], draws.sizes["draw"]) == (2, 100)
    comparison = api.run(task="compare", jobs=[job["id"] for job in jobs])
    one, other = api.rows(comparison, "comparison")[:2]
    assert one["elpd_loo"] == pytest.approx(other["elpd_loo"], rel=0.1)


def test_an_edge_is_drawn_in_a_glass_brain():
    edge = {"outcome": "age", "estimator": "lasso", "weight_per_sd": 0.4, "region_1": "a", "region_2": "b"}
    edge |= {f"{axis}_{end}": 30.0 * (-1) ** end for axis in "xyz" for end in (1, 2)}
    glass_brain.draw(figure := Figure(), lambda _: pa.Table.from_pylist([edge]))
    figure.savefig(drawing := io.StringIO(), format="svg")
    assert drawing.getvalue().count("<path") > 50
