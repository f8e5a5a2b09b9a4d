"""The main job, through HTTP."""

import csv
import hashlib
import io
from importlib.metadata import version

import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from tests.science.helpers import read_rows
from tests.stack import EXAMPLE, ROOT
from tests.support.cohorts import study


@pytest.mark.parametrize(
    ("reference", "sigma_c"), [("1", {"fixed": 1}), pytest.param("free", {"free": True}, marks=pytest.mark.slow)]
)
def test_ml_reaches_the_reference_in_every_cell_of_real_data(api, shared, reference, sigma_c):
    job = api.fit(
        api.dataset(shared / "data/trials/speed_acc.csv"),
        columns={"participant": "id", "rt": "rt", "response": "response", "answer": "stim_cat"},
        by=["condition"],
        select={"where": {"censor": [False]}, "renormalize": False},
        model={"name": "actr_lba", "parameters": {"sigma_c": sigma_c, "lapse": {"fixed": 0}}},
        method={"name": "ml"},
    )
    fits = {(row["participant"], row["condition"]): row for row in api.rows(job, "fits")}
    expected = read_rows(shared / f"reference/accumulators/speed_acc_ml_sigma_c_{reference}.csv")
    assert len(fits) == len(expected) == 34
    for cell in expected:
        fit = fits[cell["participant"], cell["condition"]]
        assert (fit["n_trials"], fit["converged"]) == (int(cell["n_trials"]), True)
        assert fit["loglik"] == pytest.approx(float(cell["loglik"]), abs=0.01)


@pytest.mark.parametrize(
    ("name", "columns", "people", "left_out"),
    [
        ("forstmann2008", {"response": "R", "answer": "S"}, 19, 0),
        ("bcogsci_recall_complete", {}, 20, 1841),
    ],
)
def test_other_real_files_fit_as_they_are(api, shared, name, columns, people, left_out):
    job = api.fit(api.dataset(shared / f"data/trials/{name}.csv"), columns=columns)
    assert [fit["converged"] for fit in api.rows(job, "fits")] == [True] * people
    assert len(api.rows(job, "excluded")) == left_out


def test_the_example_recovers_what_it_was_simulated_from(api):
    job = api.fit(api.dataset(), by=["session"])
    truth = {(row["participant"], row["session"]): row for row in read_rows(ROOT / "examples/retrieval_truth.csv")}
    covered = [
        row["lower"] <= float(truth[row["participant"], row["session"]][row["parameter"]]) <= row["upper"]
        for row in api.rows(job, "estimates")
        if row["parameter"] in ("mu_c", "mu_f", "sigma_c", "sigma_f", "t_er")
    ]
    assert len(covered) == 40
    assert sum(covered) >= 35


def test_an_estimate_leads_back_to_all_that_made_it(api):
    dataset = api.dataset()
    job = api.fit(dataset, by=["session"], labels={"study": "pilot"})
    (first, second) = api.get("/v1/estimates?participant=p02&parameter=t_er&model=actr_lba").json()["items"]
    assert (first["job"], first["group"], second["group"]) == (job["id"], {"session": "1"}, {"session": "2"})

    provenance = api.get(first["provenance"]).json()
    (source,) = provenance["inputs"]
    assert (source["dataset"], source["sha256"]) == (dataset, hashlib.sha256(EXAMPLE.read_bytes()).hexdigest())
    assert provenance["spec"] == job["spec"]
    assert provenance["seed"] == job["spec"]["seed"]
    assert "seed" not in provenance["submitted_spec"]
    assert job["spec"]["units"] == {"rt": "s"}
    assert job["spec"]["model"]["parameters"]["F"] == {"fixed": 1}
    assert job["spec"]["model"]["parameters"]["lapse"] == {"fixed": 0.01}
    assert job["spec"]["model"]["parameters"]["sigma_c"]["free"]
    assert provenance["submitted_by"]["key_name"] == "tests"
    for versions in [provenance["versions"], *(worker["versions"] for worker in provenance["workers"])]:
        assert (versions["cogfit"], versions["numba"]) == (version("cogfit"), version("numba"))


@pytest.mark.parametrize("method", ["map", "ml"])
def test_the_resolved_spec_gives_the_same_bits_again(api, method):
    first = api.fit(api.dataset(study(12, 50, seed=2)), method={"name": method, "starts": 20})
    again = api.run(**first["spec"])
    assert again["spec"] == first["spec"]
    assert api.rows(again, "estimates") == api.rows(first, "estimates")


def test_units_run_on_several_workers(api):
    job = api.fit(api.dataset(study(160, 83, seed=1)))
    assert job["progress"]["done"] == job["progress"]["total"] > 2
    assert len(api.get(job["links"]["provenance"]).json()["workers"]) == 2
    assert [fit["participant"] for fit in api.rows(job, "fits")] == [f"p{i}" for i in range(160)]


def test_people_who_cannot_be_fitted_do_not_fail_the_rest(api):
    odd = ["few,1,0.5"] * 3 + ["absent,0,NA"] * 30 + [f"ms,1,{500 + i}" for i in range(30)] + ["same,1,0.5"] * 30
    job = api.fit(api.dataset(study(2, 100, seed=1) + "\n".join(["", *odd]).encode()))
    fits = {row["participant"]: row for row in api.rows(job, "fits")}
    for who, why in {"few": "Too few", "absent": "No usable", "ms": "another unit", "same": "exactly"}.items():
        assert (fits[who]["converged"], fits[who]["loglik"]) == (False, None)
        assert why in fits[who]["message"]
    assert {row["participant"] for row in api.rows(job, "estimates")} == {"p0", "p1"}
    assert any("4 of 6 fits could not be made" in warning for warning in job["warnings"])


def test_an_open_trade_off_under_priors_is_accepted_with_a_warning(api):
    job = api.fit(api.dataset(), model={"name": "actr_lba", "parameters": {"F": {"free": True}}})
    assert "cannot tell F, mu_c and mu_f apart" in job["warnings"][0]
    assert {row["status"] for row in api.rows(job, "estimates") if row["parameter"] in ("F", "mu_c")} == {"prior"}


def test_every_format_and_plain_sql_give_the_same_numbers(api, server):
    job = api.fit(api.dataset(), by=["session"])
    rows, link = api.rows(job, "estimates"), job["links"]["estimates"]
    assert list(rows[0]) == ["participant", "session", "parameter", "estimate", "se", "lower", "upper", "status"]
    assert pq.read_table(io.BytesIO(api.get(link, params={"format": "parquet"}).content)).to_pylist() == rows

    expected = [row["se"] for row in rows]
    from_csv = csv.DictReader(io.StringIO(api.get(link, params={"format": "csv"}).text))
    assert [float(row["se"]) if row["se"] else None for row in from_csv] == expected
    assert [row["se"] for page in api.pages("/v1/estimates", job=job["id"], limit=7) for row in page] == expected
    with server.engine.connect() as connection:
        query = sa.text("SELECT se FROM estimates WHERE job_id = :id ORDER BY number")
        assert connection.scalars(query, job).all() == expected


def test_pages_of_a_long_table_join_up(api):
    job = api.fit(api.dataset(study(2, 40_000, seed=1)), method={"starts": 1, "intervals": False})
    pages = list(api.pages(job["links"]["trials"], limit=9_999))
    assert len(pages) == 9
    assert [row["row"] for page in pages for row in page] == list(range(2, 80_002))
    assert {row["lower"] for row in api.rows(job, "estimates")} == {None}


@pytest.mark.parametrize("label", ["=1+1", "@SUM(A1)", "-2", 'a "b", c', "\\.", "x'); --", "007", "None", "被试"])
def test_labels_stay_text(api, label):
    text = io.StringIO()
    trials = [line.split(",")[1:] for line in study(1, 40, seed=1).decode().splitlines()[1:]]
    csv.writer(text).writerows([["participant", "=x", "correct", "rt"], *([label, label, *row] for row in trials)])
    job = api.fit(api.dataset(text.getvalue().encode()), by=["=x"])
    estimates = api.get("/v1/estimates", params={"participant": label}).json()["items"]
    assert (len(estimates), estimates[0]["group"]) == (12, {"=x": label})
    header, row = csv.reader(io.StringIO(api.get(job["links"]["fits"], params={"format": "csv"}).text))
    assert (header[1], row[0]) == ("'=x", f"'{label}" if label[0] in "=@" else label)


def test_cells_of_a_formula_can_be_queried_across_jobs(api):
    job = api.fit(api.dataset(), model={"name": "lba", "parameters": {"B": {"formula": "~ session"}}})
    assert job["tables"][:2] == ["estimates", "coefficients"]
    (rows,) = api.pages("/v1/estimates", participant="p01", model="lba")
    groups = {name: [row["group"] for row in rows if row["parameter"] == name] for name in ("v", "A", "B")}
    assert groups["v"] == [{"match": "false"}, {"match": "true"}]
    assert groups["A"] == [{}]
    assert groups["B"] == [{"session": "1"}, {"session": "2"}]
