"""Joining tables of people, for `regress`, `lasso` and `predict`."""

import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError

RNG = np.random.default_rng(0)
NAMES = [f"{a}-{b}" for a in (13, 14, 74, 203) for b in (143, 204, 222)]
X, AGE = RNG.standard_normal((30, len(NAMES))).round(3), RNG.uniform(20, 60, 30).round(1)
Y = (100 + 8 * X[:, 1] - 6 * X[:, 9] + 0.2 * AGE + RNG.standard_normal(30)).round(2)


def csv(columns, delimiter=",", order=slice(None)):
    rows = list(zip(*columns.values(), strict=True))[order]
    return "\n".join(delimiter.join(map(str, row)) for row in [columns, *rows]).encode()


def edges(form="{}", **changes):
    return {"participant": [form.format(50900 + k) for k in range(30)]} | dict(zip(NAMES, X.T, strict=True)) | changes


def scores(form="{}", **changes):
    return {
        "SUB_ID": [form.format(50900 + k) for k in range(30)],
        "IQ": Y,
        "age": AGE,
        "site": ["A", "b", "B"] * 10,
    } | changes


def lasso(features=None, outcome=None, of_features=None, of_outcome=None, **fields):
    features = {"data": features or csv(edges())} | (of_features or {})
    outcome = {"data": outcome or csv(scores()), "column": "iq"} | (of_outcome or {})
    return run_job("lasso", features=features, outcome=outcome, **{"outer_folds": 0} | fields)


def with_cell(values, row, cell):
    return [cell if k == row else value for k, value in enumerate(values)]


@pytest.mark.parametrize("ours", ["{}", "{:07}", "sub-{:07}"])
@pytest.mark.parametrize("theirs", ["{}", "{}.0", "sub-{:07}", "NYU_{:07}"])
def test_rows_join_by_id_however_it_is_written(ours, theirs):
    job = lasso(csv(edges(ours), order=slice(None, None, -1)), csv(scores(theirs)), folds=5)
    assert job.tables["weights"] == lasso(folds=5).tables["weights"]


def test_a_european_export_gives_the_same_weights():
    european = [csv(table, ";").replace(b".", b",") for table in (edges(), scores())]
    assert lasso(*european).tables["weights"] == lasso().tables["weights"]


def test_everyone_and_everything_left_out_is_listed():
    gappy = edges(**{NAMES[2]: with_cell(X[:, 2], 5, "NA"), NAMES[3]: ["n/a"] * 4 + [*X[4:, 3]]})
    job = lasso(
        csv(gappy, order=slice(1, None)), csv(scores(IQ=with_cell(with_cell(Y, 7, -9999), 8, "")), order=slice(29))
    )
    assert {(row["participant"] or row["feature"], row["reason"]) for row in job.rows("excluded")} == {
        ("50900", "no row in the features"),
        ("50929", "no row in the outcome"),
        ("50907", "the outcome is missing"),
        ("50908", "the outcome is missing"),
        ("50905", "a feature is missing"),
        (NAMES[3], "over 10% of the people lack it"),
    }
    assert (job.rows("summary")[0]["n"], job.rows("summary")[0]["n_features"]) == (25, 11)
    assert "-9999 in 'IQ' were taken for missing" in job.warnings[0]


def test_a_code_for_missing_is_a_score_where_it_is_plausible_or_declared():
    for cell, outcome, count in ((99, {}, 30), (999, {}, 29), (999, {"missing": []}, 30), (-1, {"missing": [-1]}, 29)):
        assert lasso(outcome=csv(scores(IQ=with_cell(Y, 0, cell))), of_outcome=outcome).rows("summary")[0]["n"] == count


def test_in_one_file_the_outcome_and_the_covariates_are_never_features():
    columns, covariates = {"": range(30), "IQ": Y, "age": AGE} | edges(), {"confounds": ["Age"]}
    for content in (csv(columns), csv({name: values for name, values in columns.items() if name != "participant"})):
        job = lasso(content, content, covariates=covariates)
        assert job.rows("summary")[0]["n_features"] == len(NAMES)
        assert job.tables["weights"]["feature"].to_pylist()[:2] == [NAMES[1], NAMES[9]]


def test_one_of_a_persons_rows_is_picked_by_where():
    twice = csv(
        {name: [*values, *values] for name, values in scores().items()}
        | {"IQ": [*Y[::-1], *Y], "visit": [1] * 30 + [2] * 30}
    )
    assert lasso(outcome=twice, of_outcome={"where": {"visit": [2]}}).tables["weights"] == lasso().tables["weights"]
    with pytest.raises(InputError, match=r"Row 32.*second row.*outcome\.where"):
        lasso(outcome=twice)


@pytest.mark.parametrize(
    ("arguments", "pointer", "words"),
    [
        ({"outcome": csv(scores("x{}y1234567"))}, "/outcome/id", "No ids match"),
        ({"outcome": csv({"who": range(30), "IQ": Y})}, "/outcome/id", "Name the column of ids"),
        ({"outcome": csv(scores(IQ=[5] * 30))}, "/outcome", "the same for everyone"),
        ({"outcome": csv(scores(), order=slice(9))}, "/features", "9 people"),
        ({"features": csv(edges(sex="MF" * 15))}, None, "Row 2, column 'sex': 'M' is not a number"),
        ({"of_outcome": {"column": "IQQ"}}, "/outcome/column", "Did you mean 'IQ'"),
        ({"of_outcome": {"column": None, "parameter": "Wg"}}, "/outcome/parameter", "give the outcome's column"),
        ({"covariates": {"confounds": ["IQ"]}}, "/outcome", "once the confounds"),
        ({"covariates": {"confounds": ["weight"]}}, "/covariates/confounds/0", "no column"),
        ({"covariates": {"family": "site"}, "folds": 3}, "/folds", "only 2 families"),
        ({"covariates": {"family": "site"}, "outer_folds": 2}, "/inner_folds", "leaves only 1"),
        ({"permutations": 9}, "/permutations", "need outer folds"),
        ({"network_test": ["Salience"]}, "/network_test/0", "no networks"),
        ({"atlas": "power2011", "network_test": ["Default"]}, "/network_test/0", "Did you mean 'Default mode'"),
        ({"atlas": b"region,network\n13,a\n143,b"}, "/atlas", "'13-204' is no edge"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(arguments, pointer, words):
    with pytest.raises(InputError, match=words) as refusal:
        lasso(**arguments)
    assert refusal.value.pointer == pointer


def test_edges_come_with_their_regions_and_are_counted_by_network():
    job = lasso(atlas="power2011", network_test=["salience", "default mode"], lambdas=[2.5])
    first, second = job.tables["weights"].sort_by("feature").to_pylist()
    assert (first["region_1"], first["network_1"], first["region_2"], first["network_2"]) == (
        "13",
        "Somatomotor hand",
        "204",
        "Salience",
    )
    assert (first["x_1"], first["y_1"], first["z_1"], second["feature"]) == (-7, -52, 61, "203-143")
    tested, *each = job.rows("networks")
    assert (tested["n_edges"], tested["n_edges_within"], tested["n_regions"], tested["region_share"]) == (
        2,
        0,
        2,
        3 / 7,
    )
    assert tested["p_permutation"] == pytest.approx(8 / 12 * 7 / 11)
    assert {row["network"]: row["n_edges"] for row in each} == {
        "Default mode": 0,
        "Salience": 2,
        "Somatomotor hand": 1,
        "Subcortical": 0,
        "Visual": 1,
    }


def test_predict_aligns_by_name_and_gives_the_fitted_values():
    job = lasso()
    turned = {"-".join(name.split("-")[::-1]): values for name, values in reversed(edges().items())} | {
        "note": "x" * 30
    }
    predicted = run_job("predict", job=job, features={"data": csv(turned, order=slice(3))})
    assert predicted.tables["predictions"].column_names == ["participant", "IQ"]
    assert predicted.tables["predictions"]["IQ"].to_pylist() == pytest.approx(
        job.tables["predictions"]["in_sample"].to_pylist()[:3]
    )
    with pytest.raises(InputError, match=f"features are not here: '{NAMES[1]}'"):
        run_job("predict", job=job, features={"data": pa.table(edges()).drop_columns(NAMES[1])})


def test_predict_adds_what_the_confounds_say():
    job, features = lasso(covariates={"confounds": ["age", "site"]}), {"data": csv(edges())}
    with pytest.raises(InputError, match="confounds 'age', 'site'"):
        run_job("predict", job=job, features=features)
    new = csv(scores(site=["A", "b", "B"] * 9 + ["a", "b", "C"]), order=slice(None, None, -1))
    predicted = run_job("predict", job=job, features=features, covariates={"data": new})
    errors = [row["adjusted"] - row["in_sample"] for row in job.rows("predictions")]
    ours = predicted.tables["predictions"]["IQ"].to_numpy()
    assert ours[:29] == pytest.approx((Y - errors)[:29])
    # The last person was at B, with two thirds of the others, and is now at a site that gets the average effect.
    sites = {row["level"]: row["weight"] for row in job.rows("confounds")}
    assert ours[29] == pytest.approx((Y - errors)[29] + (sites["a"] - sites["b"]) / 3)
    assert "a level of site that the model never met ('c')" in predicted.warnings[0]
