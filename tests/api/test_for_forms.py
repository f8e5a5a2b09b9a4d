"""What the API gives a front end: previews, summaries, sorted tables and densities."""

import numpy as np
import pandas as pd
import pytest

from cogfit_science.explorer import Exploring, densities
from tests.stack import EXAMPLE, slow_but
from tests.support.independent import races


def test_a_dry_run_previews_the_people_and_their_rts(api):
    spec = {"task": "fit", "data": api.dataset(), "model": {"name": "actr_lba"}}
    preview, trials = api.post("/v1/jobs?dry_run=true", json=spec).json()["preview"], pd.read_csv(EXAMPLE)
    expected = trials.groupby("participant").agg(
        trials=("rt", "size"), accuracy=("correct", "mean"), mean_rt=("rt", "mean")
    )
    pd.testing.assert_frame_equal(pd.DataFrame(preview["people"]).set_index("participant"), expected)
    assert preview["error"] == np.histogram(trials.query("correct == 0").rt, preview["edges"])[0].tolist()


def test_a_job_has_a_summary_and_tables_in_any_order(api):
    job = api.fit(api.dataset())
    summary = api.get(f"{job['links']['self']}/summary").json()
    assert "4 participants" in summary["finding"]
    assert list(summary["captions"]) == job["figures"]
    errors = [
        row["se"] for page in api.pages(job["links"]["estimates"], sort="se", descending=True, limit=7) for row in page
    ]
    known = [row["se"] for row in api.rows(job, "estimates") if row["se"] is not None]
    assert errors == sorted(known, reverse=True) + [None] * (len(errors) - len(known))
    assert api.get(job["links"]["estimates"], params={"sort": "SE "}).json()["parameter"] == "sort"


def test_the_densities_are_those_of_an_independent_simulation():
    values = {"m[match=true]": -1.2, "m[match=false]": -0.6, "s[match=true]": 0.4, "s[match=false]": 0.6, "t0": 0.3}
    curves = densities("lnr", Exploring(values=values))
    trials = races.lnr(np.random.default_rng(1), 200_000, m_right=-1.2, m_wrong=-0.6, s_right=0.4, s_wrong=0.6, t0=0.3)
    assert curves.accuracy == pytest.approx(trials["correct"].mean(), abs=0.004)
    for density, is_correct in ((curves.correct, True), (curves.error, False)):
        share = np.mean((trials["correct"] == is_correct) & (trials["rt"] < curves.rt[80]))
        assert np.trapezoid(density[:81], curves.rt[:81]) == pytest.approx(share, abs=0.004)


ACCUMULATOR_MODELS = ["actr_lba", "lba", "lnr", "ddm", "rdm"]


def test_only_accumulator_models_have_densities_and_only_at_allowed_values(api):
    models = {model["name"] for model in api.get("/v1/models").json()["models"] if model["has_densities"]}
    assert models == set(ACCUMULATOR_MODELS)
    assert api.post("/v1/models/lba/densities", json={"values": {"B": -1}}).json()["pointer"] == "/values/B"
    assert api.post("/v1/models/actr_memory/densities", json={}).status_code == 404


@pytest.mark.parametrize("name", slow_but(ACCUMULATOR_MODELS, "actr_lba", "lnr"))
def test_each_accumulator_model_has_sliders_that_work_to_their_ends(api, name):
    typical = api.post(path := f"/v1/models/{name}/densities", json={}).json()
    assert 0.55 < typical["accuracy"] < 0.99
    for slider in typical["sliders"]:
        for end in ("lowest", "highest"):
            moved = api.post(path, json={"values": {slider["name"]: slider[end]}}).raise_for_status().json()
            assert moved["rt"] == typical["rt"]
            assert moved["correct"] != typical["correct"]
