"""Whole `regress` jobs, and `predict` on their models."""

import io
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from nilearn.connectome import ConnectivityMeasure
from scipy.linalg import sqrtm
from sklearn.covariance import LedoitWolf
from sklearn.metrics import roc_auc_score

from cogfit_jobs.in_process import run_job
from cogfit_science.brain.edges import as_matrix
from cogfit_science.numerics.streams import stream
from cogfit_science.regression.permutation import permute
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.regress.features import fingerprints
from cogfit_science.tasks.regress.stored import rows_of
from tests.science.reporting.drawn import figure_of, notes, panel, points, tick_labels
from tests.science.tasks.cases import slow_except
from tests.support.confounded import ESTIMATORS, regress, study
from tests.support.known_accuracy import estimates_and_truth
from tests.support.reports import text_of

QUICK = {"outer_folds": 4, "folds": 4, "repeats": 2, "permutations": 19, "lambdas": {"count": 10}}
UNTESTED = QUICK | {"permutations": 0}
REGIONS = 12
UPPER = np.triu_indices(REGIONS, 1)
ATLAS = pa.table(
    {"region": [f"r{k}" for k in range(REGIONS)], "network": list("AAAABBBBCCCC")}
    | dict(zip("xyz", np.random.default_rng(0).uniform(-40, 40, (3, REGIONS)), strict=True))
)


def changed(table, **columns):
    return pa.table({name: table[name] for name in table.column_names} | columns)


def brains(seed, people=40):
    """The first four regions are the more closely coupled, the higher the score."""
    rng = np.random.default_rng(seed)
    scores, scans = rng.standard_normal(people), rng.standard_normal((people, 150, REGIONS))
    scans[:, :, :4] += np.exp(scores / 3)[:, None, None] * rng.standard_normal((people, 150, 1))
    ids = [f"{seed}{k:03}" for k in range(people)]
    return scans, pa.table({"participant": ids, "y": scores, "age": rng.uniform(20, 70, people)})


def connectome(scans, people, **fields):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for name, scan in zip(people["participant"].to_pylist(), scans, strict=True):
            with archive.open(f"sub-{name}.npy", "w") as file:
                np.save(file, scan)
    return run_job("connectome", data=sink.getvalue(), **{"kind": "tangent", "atlas": ATLAS} | fields)


def from_brains(scans, people, **fields):
    return regress(people, features={"data": (connectome(scans, people), "edges")}, **fields)


def by_nilearn(scans, reference):
    standardised = list((scans - scans.mean(axis=1, keepdims=True)) / scans.std(axis=1, keepdims=True))
    measure = ConnectivityMeasure(LedoitWolf(), "tangent").fit(standardised[:2])
    measure.mean_ = np.eye(REGIONS)
    measure.mean_[UPPER] = measure.mean_.T[UPPER] = reference
    measure.whitening_ = np.linalg.inv(sqrtm(measure.mean_))
    return measure.transform(standardised)[:, *UPPER]


def test_tangent_edges_match_nilearn_given_their_reference():
    scans, people = brains(1)
    job = connectome(scans, people)
    theirs = by_nilearn(scans, job.tables["mean_edges"]["pearson"].to_numpy())
    assert np.abs(as_matrix(job.tables["edges"]["edges"]) - theirs).max() < 1e-10
    assert (job.warnings, "tangent space" in text_of(job).methods) == ([], True)
    with pytest.raises(InputError, match="no Fisher's z"):
        connectome(scans, people, fisher_z=True)
    with pytest.raises(InputError, match="no inverse"):
        connectome(scans[:, :10], people, shrinkage="none")


def test_changing_a_held_out_person_changes_nothing_learned_in_their_fold():
    """Their scan could reach the reference and the scaling, their age the spline's knots, and their score all else."""
    (scans, people), fields = brains(1), UNTESTED | {"estimator": ESTIMATORS}
    before = from_brains(scans, people, **fields).tables["predictions"]
    scans[0] = np.random.default_rng(0).standard_normal(scans[0].shape).cumsum(axis=1)
    extreme = {name: np.append(500, people[name].to_numpy()[1:]) for name in ("y", "age")}
    after = from_brains(scans, changed(people, **extreme), **fields).tables["predictions"]

    folds, moved = before["outer_fold"].to_numpy(), np.subtract(after["out_of_sample"], before["out_of_sample"])
    is_another = np.arange(len(folds)) % 40 > 0
    assert np.abs(moved[(folds == folds[0]) & is_another]).max() < 1e-9
    assert np.abs(moved[folds != folds[0]]).min() > 1e-3


def test_predict_embeds_new_people_at_the_models_reference_and_scores_them():
    (scans, people), (new_scans, new_people) = brains(1), brains(2)
    job = from_brains(scans, people.drop_columns("age"), **UNTESTED)
    # The new people's regions are in the opposite order.
    features = {"data": (connectome(new_scans[:, :, ::-1], new_people, atlas=ATLAS.take(np.arange(12)[::-1])), "edges")}
    predicted = run_job("predict", job=job, features=features, outcome={"data": new_people})

    weights, names = (
        dict(zip(*job.tables["weights"].select(["feature", "weight"]).to_pydict().values(), strict=True)),
        job.tables["reference"]["feature"],
    )
    edges = by_nilearn(new_scans, job.tables["reference"]["correlation"].to_numpy())
    expected = job.rows("summary")[0]["intercept"] + edges @ [weights[name] for name in names.to_pylist()]
    assert predicted.tables["predictions"]["y"].to_numpy() == pytest.approx(expected, abs=1e-8)
    (summary,), r = predicted.rows("summary"), np.corrcoef(expected, new_people["y"])[0, 1]
    assert (summary["r_out_of_sample"], summary["n"], summary["p_permutation"]) == (pytest.approx(r), 40, 0.001)
    assert 0.6 < summary["r_lower"] < r < summary["r_upper"]
    assert "40 new participants" in text_of(predicted).result
    with pytest.raises(InputError, match="kind 'tangent', but these have 'pearson'"):
        run_job("predict", job=job, features={"data": (connectome(scans, people, kind="pearson"), "edges")})


def test_the_pattern_finds_the_network_that_carries_the_signal():
    job = from_brains(*brains(1), estimator=["ridge", "lasso"], network_test=["A"], **QUICK | {"permutations": 99})
    ridge, lasso = (rows_of(job.tables["networks"], model).to_pylist() for model in job.rows("summary"))
    for rows in (ridge, lasso):
        assert [row["network"] for row in rows if row["p_pattern_adjusted"] <= 0.05] == ["A"]
    assert (ridge[0]["n_edges"], lasso[0]["n_edges"] > 0) == (None, True)
    assert max(job.rows("network_pairs"), key=lambda row: row["pattern_r"])["network_2"] == "A"
    assert job.figures == ["predictions", "scores", "cv", "pattern", "brain"]


def test_the_figures_have_the_models_predictions_scores_curve_and_pattern():
    job = from_brains(*brains(1), estimator="lasso", **UNTESTED)
    (model,), people, curve = job.rows("summary"), job.rows("predictions"), job.rows("cv")
    scatter = panel(job, "predictions", title="Out of sample")
    assert points(scatter).tolist() == [[row["adjusted"], row["out_of_sample"]] for row in people]
    splits, interval, r, _ = (list(line.get_xdata()) for line in figure_of(job, "scores").axes[0].lines)
    assert (splits, r) == (job.tables["repeats"]["r"].to_pylist(), [model["r_out_of_sample"]])
    assert interval == [model["r_lower"], model["r_upper"]]
    errors, chosen = figure_of(job, "cv").axes[0].lines
    assert errors.get_xydata().tolist() == [[row["lambda"], row["mse"]] for row in curve]
    assert chosen.get_xdata()[0] == model["lambda"]

    strongest, by_network, _ = figure_of(job, "pattern").axes
    bars = dict(zip(tick_labels(strongest.yaxis), (bar.get_width() for bar in strongest.patches), strict=True))
    assert 0 < len(bars) == min(model["n_selected"], 20)
    assert bars.items() <= {row["feature"]: row["pattern_r"] for row in job.rows("weights")}.items()
    matrix = by_network.images[0].get_array()
    assert matrix[np.triu_indices(3)].tolist() == job.tables["network_pairs"]["pattern_r"].to_pylist()


def test_the_glass_brain_joins_the_regions_of_each_selected_edge():
    job = from_brains(*brains(1), estimator="lasso", lambdas=[0.2], outer_folds=0)
    from_above = figure_of(job, "brain").axes[3]
    drawn = {frozenset(map(tuple, line.get_xydata())) for line in from_above.lines}
    edges = {frozenset((row[f"x_{end}"], row[f"y_{end}"]) for end in (1, 2)) for row in job.rows("weights")}
    assert drawn == edges != set()


@pytest.mark.slow
@pytest.mark.parametrize("confound", ["age", "site", "twins"])
def test_a_confound_passes_for_prediction_only_if_it_is_ignored(confound):
    table, ignored = study(confound, 0, 0, features=150)[0], {"confounds": [], "family": False}
    features = {"data": table, "exclude": [name for name in ("age", "acquired") if name in table.column_names]}
    assert regress(table, covariates=ignored, features=features, **QUICK).rows("summary")[0]["p_permutation"] == 0.05
    (summary,) = regress(table, **QUICK).rows("summary")
    assert (summary["p_permutation"] > 0.05, summary["r_lower"] < 0, summary["n_features"]) == (True, True, 150)


@pytest.mark.parametrize("confound", ["site", "twins"])
def test_codes_and_a_usual_name_give_what_spelling_them_out_does(confound):
    named, spelled = (regress(table, **UNTESTED) for table in study(confound, 0, 0.5))
    assert named.rows("summary")[0] == pytest.approx(spelled.rows("summary")[0])
    assert named.spec["covariates"].get("family") == ("Family_ID" if confound == "twins" else None)


@pytest.mark.parametrize(
    ("name", "values", "reading"),
    [
        ("site", np.arange(120) % 30 * 7 + 100, "a factor of 30 levels"),
        ("dose", np.arange(120) % 4 * 10, "a factor of 4 levels"),
        ("numeric(dose)", np.arange(120) % 4 * 10, "a number"),
        ("composite", np.arange(120) % 30 + 18, "a number"),
        ("factor(room)", np.arange(120) % 3 + 0.5, "a factor of 3 levels"),
    ],
)
def test_numbers_are_read_as_codes_or_as_a_quantity(name, values, reading):
    column = name.strip(")").split("(")[-1]
    job = regress(changed(study("none", 0, 0)[0], **{column: values}), covariates={"confounds": [name]}, outer_folds=0)
    assert job.reading == [f"The confound {column} is {reading}."]


def test_a_family_history_is_not_taken_for_families():
    job = regress(changed(study("none", 0, 0)[0], family=np.arange(120) % 2), outer_folds=0)
    assert ("family" in job.spec["covariates"], job.rows("summary")[0]["n_features"]) == (False, 41)


def test_several_models_share_folds_and_are_compared():
    table = changed(study("none", 0, 1.5)[0], noise=np.random.default_rng(1).standard_normal(120))
    outcome, fields = {"data": table, "column": ["y", "noise"]}, QUICK | {"permutations": 59}
    job = regress(table, outcome=outcome, estimator=["ridge", "cpm"], **fields)
    alone = regress(table.drop_columns("noise"), estimator="cpm", **fields).rows("summary")[0]
    summary = job.rows("summary")
    assert summary[1] == pytest.approx(alone | {"p_adjusted": summary[1]["p_adjusted"]})
    assert [row["p_adjusted"] < 0.05 for row in summary] == [True, True, False, False]
    splits = rows_of(job.tables["repeats"], summary[0])["r"].to_numpy()
    assert (summary[0]["r_out_of_sample"], summary[0]["r_sd"]) == pytest.approx((splits.mean(), splits.std(ddof=1)))

    estimators, outcomes, *_ = job.rows("differences")
    assert (estimators["other_estimator"], outcomes["other_outcome"]) == ("cpm", "noise")
    assert outcomes["r_difference"] == pytest.approx(summary[0]["r_out_of_sample"] - summary[2]["r_out_of_sample"])
    assert outcomes["p"] < outcomes["p_adjusted"] < 0.01
    assert estimators["upper"] - estimators["lower"] < summary[0]["r_upper"] - summary[0]["r_lower"]
    assert tick_labels(figure_of(job, "scores").axes[0].yaxis) == ["y, ridge", "y, CPM", "noise, ridge", "noise, CPM"]
    scatter = panel(job, "predictions", title="noise, CPM")
    assert points(scatter)[:, 1].tolist() == rows_of(job.tables["predictions"], summary[3])["out_of_sample"].to_pylist()
    columns = run_job("predict", job=job, features={"data": table}).tables["predictions"].column_names
    assert columns == ["participant", "y_ridge", "y_cpm", "noise_ridge", "noise_cpm"]


@pytest.mark.parametrize("estimator", ["ridge", "lasso"])
def test_a_permutation_scores_as_that_outcome_would(estimator):
    table, fields = study("none", 0, 1)[0], QUICK | {"estimator": estimator}
    table = changed(table, id=[f"p{k:03}" for k in range(120)])
    last = regress(table, **fields).rows("permutations")[18]
    order = permute(np.arange(120), stream(1, "permutation", "19"))
    splits = regress(changed(table, y=table["y"].take(order)), **fields | {"permutations": 0}).tables["repeats"]
    met = splits if estimator == "ridge" else splits[1:]
    assert (last["r2"], last["r"]) == pytest.approx((np.mean(met["r2"]), np.mean(met["r"])))


@pytest.mark.parametrize("classes", [(1, 2), ("Control", "Patient")])
def test_two_classes_are_classified(classes):
    def diagnosed(seed):
        table = study("none", seed, 2)[0]
        return changed(table, id=np.arange(120) + 1000 * seed, y=np.take(classes, table["y"].to_numpy() > 1))

    job, new = regress(diagnosed(0), **QUICK), diagnosed(1)
    (summary,), people = job.rows("summary"), job.tables["predictions"]
    assert (summary["positive_class"], summary["p_permutation"]) == (str(classes[1]), 0.05)
    assert 0.6 < summary["auc_lower"] < summary["auc"] < summary["auc_upper"] < 1
    assert summary["auc"] == pytest.approx(roc_auc_score(people["observed"], people["out_of_sample"]), abs=0.03)
    assert "the AUC was" in text_of(job).result

    predicted = run_job("predict", job=job, features={"data": new}, outcome={"data": new})
    guesses, truth = predicted.tables["predictions"], np.equal(new["y"].to_pylist(), classes[1])
    assert predicted.rows("summary")[0]["auc"] == pytest.approx(roc_auc_score(truth, guesses["y_score"]))
    assert (np.equal(guesses["y"].to_pylist(), str(classes[1])) == truth).mean() > 0.7
    with pytest.raises(InputError, match=r"predicts the classes .* but 'y' has '0'"):
        run_job("predict", job=job, features={"data": new}, outcome={"data": changed(new, y=truth.astype(int))})


def test_whole_sites_are_held_out_and_their_offsets_do_not_count():
    table = study("site", 0, 1.5)[0]
    fields = {"covariates": {"site": "acquired"}, "permutations": 19}
    job, shifted = (
        regress(changed(table, y=np.add(table["y"], np.multiply(table["acquired"], step))), **fields)
        for step in (0, 50)
    )
    sites = dict(zip(map(str, range(120)), table["acquired"].to_pylist(), strict=True))
    assert len({(row["outer_fold"], sites[row["participant"]]) for row in job.rows("predictions")}) == 6
    assert (job.spec["outer_folds"], job.spec["repeats"]) == (6, 1)
    assert [row["n"] for row in job.rows("sites") if row["r"] > 0.2] == [20] * 6
    for name in ("r_out_of_sample", "r2_out_of_sample", "p_permutation"):
        assert shifted.rows("summary")[0][name] == pytest.approx(job.rows("summary")[0][name])
    assert "held out whole" in text_of(job).methods


def test_predict_scores_only_new_people():
    old, new = study("age", 0, 1)[0], study("age", 1, 1)[0]
    job = regress(old, **UNTESTED)

    def predict(table, **fields):
        return run_job("predict", job=job, features={"data": table}, outcome={"data": table}, **fields)

    with pytest.raises(InputError, match=r"nobody new to score.*set 'ids_reused'"):
        predict(new)
    alone = predict(new, ids_reused=True)
    assert (alone.rows("summary")[0]["n"], alone.warnings) == (120, [])
    # Thirty of the old people come again under other ids.
    mixed = predict(changed(pa.concat_tables([new, old[:30]]), id=np.arange(150) + 1000))
    assert (len(mixed.rows("predictions")), len(mixed.rows("excluded"))) == (150, 30)
    assert mixed.rows("summary")[0]["r_out_of_sample"] == pytest.approx(alone.rows("summary")[0]["r_out_of_sample"])
    assert (
        "fitted to 120 of these people"
        in run_job("predict", job=job, features={"data": old}, covariates={"data": old}).warnings[0]
    )


@pytest.mark.slow
def test_a_parameter_is_set_beside_the_behaviour_that_it_was_fitted_to():
    model, rng = {"name": "lnr"}, np.random.default_rng(0)
    values = {"t0": {"uniform": [0.15, 0.6]}}
    trials = run_job("simulate", model=model, values=values, participants=50, trials=160).tables["trials"]
    trials = changed(trials, session=np.arange(len(trials)) % 2 + 1)
    fit = run_job("fit", data=trials, model=model, by=["session"], method={"intervals": False})
    second = fit.tables["trials"].to_pandas().query("session == '2'").groupby("participant")
    table = pa.Table.from_pandas(second[["rt", "correct"]].mean().reset_index())
    table = changed(table, **{f"x{j}": table["rt"].to_numpy() + rng.normal(0, 0.2, 50) for j in range(10)})
    features = {"data": table, "exclude": ["rt", "correct"]}

    outcome = {"data": (fit, "estimates"), "parameter": "t0", "where": {"session": [2]}}
    job = regress(table, features=features, outcome=outcome, **QUICK)
    direct = regress(table, features=features, outcome={"data": table, "column": ["rt", "correct"]}, **UNTESTED)
    assert [row["outcome"] for row in job.rows("summary") + job.rows("baselines")] == ["t0", "mean_rt", "accuracy"]
    assert job.tables["baselines"]["r_out_of_sample"].to_numpy() == pytest.approx(
        direct.tables["summary"]["r_out_of_sample"].to_numpy()
    )
    assert [row["other_outcome"] for row in job.rows("differences")] == ["mean_rt", "accuracy"]
    assert "predicted worse than mean RT" in text_of(job).result
    sessions = run_job("reliability", job=fit, splits=2, remedies=False).rows("reliability")
    (reliability,) = [row["r"] for row in sessions if (row["session"], row["measure"]) == ("2", "t0")]
    assert job.rows("summary")[0]["r_ceiling"] ** 2 == pytest.approx(reliability)
    assert "puts the ceiling on r at" in text_of(job).result
    assert "r_ceiling" not in regress(table, outcome=outcome | {"ceiling": False}, **UNTESTED).rows("summary")[0]


@pytest.mark.slow
@pytest.mark.parametrize("confounded", [False, True])
def test_features_that_hold_the_true_values_reach_the_ceiling(confounded):
    model = {"name": "lnr", "parameters": {"t0": {"fixed": 0.2}, "s": {"fixed": 0.5}}}
    age, trait = np.random.default_rng(0).choice([-0.12, 0.12], 200), np.random.default_rng(1).normal(0, 0.08, 200)
    people = {"participant": np.arange(200), "m": age + trait - 0.7, "m:match[true]": np.full(200, -0.8)}
    trials = run_job("simulate", model=model, values=pa.table(people), trials=40).tables["trials"]
    fit = run_job("fit", data=trials, model=model, method={"intervals": False})
    table = pa.table({"participant": np.arange(200), "age": age, "true": people["m"]})
    outcome = {"data": (fit, "estimates"), "parameter": "m", "where": {"match": ["true"]}}
    covariates = {"data": table, "confounds": ["age"] * confounded}
    (summary,) = regress(table, outcome=outcome, covariates=covariates, **UNTESTED).rows("summary")
    assert summary["r_ceiling"] == pytest.approx(summary["r_out_of_sample"], abs=0.06)
    assert (summary["r_ceiling"] < 0.8) == confounded


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "rho"), [("ridge", 0), ("ridge", 0.3), ("cpm", 0.3)])
def test_a_weak_r_is_not_biased_and_its_interval_covers_that_in_new_people(estimator, rho):
    fields = UNTESTED | {"estimator": estimator, "outer_folds": 10}
    r, lower, upper, truth = np.vstack([estimates_and_truth(120, 40, rho, seed, **fields) for seed in range(6)]).T
    assert r.mean() == pytest.approx(truth.mean(), abs=0.04)
    assert 0.9 <= ((lower <= truth) & (truth <= upper)).mean() < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_fingerprints_tell_people_apart_on_any_scale_and_survive_a_text_file(scale):
    features = np.random.default_rng(0).standard_normal((8, 50)) * scale
    assert len(set(fingerprints(features))) == 50
    assert fingerprints(np.strings.mod("%.14g", features).astype(float)) == fingerprints(features)


@pytest.mark.parametrize(
    ("columns", "fields", "pointer", "words"),
    [
        ({}, {"estimator": ["cpm", "cpm"]}, "/estimator", "named twice"),
        ({"y": list("abc") * 40}, {}, "/outcome/column", "numbers or two classes"),
        ({"y": [1] * 118 + [2] * 2}, {}, "/outcome", "'2' has 2 of the 3"),
        ({"lab": ["a"] * 120}, {"covariates": {"site": "lab"}}, "/outer_folds", "only 1 sites"),
        ({}, {"covariates": {"site": "lab"}}, "/covariates/site", "no column"),
        ({}, {"covariates": {"confounds": ["factor(x1)"]}}, "/covariates/confounds", "make 120 terms"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(columns, fields, pointer, words):
    with pytest.raises(InputError, match=words) as refusal:
        regress(changed(study("none", 0, 0)[0], **columns), **fields)
    assert refusal.value.pointer == pointer


@pytest.mark.parametrize("estimator", slow_except(ESTIMATORS, "ridge", "lasso"))
def test_features_that_never_vary_give_an_empty_model_with_figures(estimator):
    table = pa.table({"id": range(20), "y": np.arange(20.0), "a": np.ones(20), "b": np.zeros(20)})
    job = regress(table, estimator=estimator, **QUICK)
    assert (job.rows("summary")[0]["n_selected"], job.rows("summary")[0]["intercept"]) == (0, 9.5)
    assert "empty model" in job.warnings[0]
    assert job.report().count(b"<img") == len(job.figures)
    assert "No feature was selected." in notes(figure_of(job, "pattern"))


@pytest.mark.slow
def test_age_in_abide_is_predicted_from_the_archive_as_it_is(shared):
    folder = shared / "data/brain/abide"
    edges = run_job("connectome", data=(folder / "nyu_rois_ho.zip").read_bytes(), kind="tangent"), "edges"
    outcome = {"data": (folder / "nyu_phenotypes.csv").read_bytes(), "column": "AGE_AT_SCAN"}
    (summary,) = run_job("regress", features={"data": edges}, outcome=outcome, repeats=1).rows("summary")
    assert (summary["r_out_of_sample"] > 0.7, summary["p_permutation"]) == (True, 0.005)
