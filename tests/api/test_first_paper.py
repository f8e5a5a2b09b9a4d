"""van der Velde et al. (2021), through the service."""

import csv
import io
import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from scipy.stats import lognorm

from tests.science.helpers import read_rows
from tests.stack import ROOT, cogfit

PRESET = {"preset": "van_der_velde_2021"}


@pytest.mark.slow
def test_one_pipeline_takes_the_real_data_through_fits_and_effects_to_figures(server, shared, tmp_path):
    path, spec = shared / "data/trials/sense2016_vocabulary_practice.csv", (ROOT / "examples/sessions.yaml").read_text()
    data = f"{{file: {json.dumps(str(path))}}}\n    columns: {{study: {{column: type, values: [study]}}}}"
    (tmp_path / "spec.yaml").write_text(spec.replace("{file: retrieval.csv}", data))
    result = cogfit(server.home, "run", tmp_path / "spec.yaml", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert len({row["participant"] for row in read_rows(tmp_path / "fit/fits.csv")}) == 55
    assert len(list(csv.DictReader(io.StringIO(result.stdout)))) == 4 * 3
    assert ("The authors used no priors" in result.stderr, "role study" in result.stderr) == (True, False)
    statuses = {(row["parameter"], row["status"]) for row in read_rows(tmp_path / "fit/estimates.csv")}
    assert {name for name, status in statuses if status == "fixed"} == {"sigma_c", "lapse"}
    assert {status for name, status in statuses if name in ("F", "mu_c", "mu_f")} == {"prior"}
    figures = [f"fit/{name}" for name in ("race", "distributions", "quantiles", "estimates")]
    for figure in [*figures, "accuracy/means", "speed/means", "parameters/means"]:
        assert ET.parse(tmp_path / f"{figure}.svg").getroot().tag.endswith("svg")


def test_the_preset_recovers_better_than_its_authors_did(api, shared):
    spec = {"task": "recover", "participants": 200, "trials": [100], "seed": 1, **PRESET}
    job = api.run(**spec)
    (theirs,) = [
        row for row in read_rows(shared / "reference/accumulators/authors_recovery_mae.csv") if row["trials"] == "100"
    ]
    ours = {row["parameter"]: row for row in api.rows(job, "recovery")}
    assert all(ours[name]["mae"] < float(theirs[name]) for name in ("F", "mu_difference", "sigma_f", "t_er")), ours
    assert ours["t_er"]["prior_mae"] == pytest.approx(0.35, abs=0.05)
    assert api.get(job["links"]["figures/errors"]).status_code == 200


def test_fits_are_compared_within_a_pipeline(api):
    fit = {"task": "fit", "data": api.dataset(), "model": {"name": "actr_lba"}}
    steps = {
        "both": {"task": "compare", "jobs": [{"step": "pooled"}, {"step": "apart"}], "folds": 3},
        "pooled": fit,
        "apart": fit | {"by": ["session"]},
    }
    jobs = api.pipeline(steps)
    pooled, apart = api.rows(jobs["both"], "comparison")[:2]
    assert (apart["job"], apart["delta_aic"], pooled["delta_aic"] > 10) == (jobs["apart"]["id"], 0, True)


def test_the_mapping_goes_both_ways_and_gives_the_densities(api):
    def mapped(**body):
        return api.post("/v1/models/actr_lba/mapping", json=body).json()

    actr = {"mu_c": -0.5, "mu_f": -1.5, "sigma_c": 1, "sigma_f": 1.5, "F": 1.5, "start_range": 0.5, "t_er": 0.75}
    there = mapped(actr=actr, points=2000)
    assert there["lba"] == {"A": 1, "b": 2, "t0": 0.75, "meanlog_v": [-0.5, -1.5], "sdlog_v": [1, 1.5]}
    assert mapped(lba=there["lba"], points=2000) == there
    assert np.trapezoid(np.add(there["correct"], there["error"]), there["rt"]) == pytest.approx(0.99, abs=0.002)

    plain = mapped(actr=actr | {"start_range": 0}, max_rt=10)
    right, wrong = lognorm(1, 0.75, 1.5 * np.exp(0.5)), lognorm(1.5, 0.75, 1.5 * np.exp(1.5))
    assert plain["correct"] == pytest.approx(right.pdf(plain["rt"]) * wrong.sf(plain["rt"]))
    assert plain["accuracy"] == pytest.approx(right.expect(wrong.sf), abs=1e-3)
    assert mapped(lba=there["lba"] | {"A": 3})["pointer"] == "/lba"
