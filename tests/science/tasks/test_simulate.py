"""`simulate` and `recover`, for every model."""

from operator import itemgetter

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.models.registry import MODELS
from cogfit_science.specs.errors import InputError
from tests.science.reporting.drawn import panel, points
from tests.science.tasks.cases import slow, slow_except

LBA, ZERO_BACK = {"name": "actr_lba"}, {"name": "actr_zero_back"}
SPECS = [{"name": name} for name in MODELS]
every_model = pytest.mark.parametrize("model", SPECS, ids=itemgetter("name"))
most_models_slowly = pytest.mark.parametrize("model", slow_except(SPECS, LBA), ids=itemgetter("name"))


def simulate(model=ZERO_BACK, **fields):
    return run_job("simulate", model=model, **fields)


@most_models_slowly
def test_every_model_recovers_its_own_typical_values(model):
    truth = {parameter.name: parameter.typical for parameter in MODELS[model["name"]].parameters}
    count = min(20_000, MODELS[model["name"]].trials.most_trials // 4)
    trials = simulate(model, participants=1, trials=count, values=truth).tables["trials"]
    for row in run_job("fit", data=trials, model=model, runs=0, method={"intervals": False}).rows("estimates"):
        if row["parameter"] in truth and row.get("match") != "true":
            assert row["estimate"] == pytest.approx(truth[row["parameter"]], abs=3 * (row["se"] or 0))


@every_model
def test_a_person_depends_on_the_seed_and_not_on_the_others(model):
    few, many, other = simulate(model, participants=2), simulate(model, participants=400), simulate(model, seed=2)
    assert many.units > 1
    assert few.tables["trials"] == many.tables["trials"][: len(few.tables["trials"])]
    assert few.rows("trials")[1]["rt"] != other.rows("trials")[1]["rt"]
    assert run_job(**few.spec).tables == few.tables


@most_models_slowly
def test_recovery_improves_with_trials_and_is_scored_from_its_own_table(model):
    job = run_job("recover", model=model, participants=25, trials=[300, 30])
    rows = [row for row in job.rows("recovery") if row["parameter"] in ("mu_c", "d", "t0")]
    assert [row["trials"] for row in rows] == [30, 300]
    assert rows[1]["mae"] < 0.7 * rows[0]["mae"]
    people = [row for row in job.rows("recovered") if (row["trials"], row["parameter"]) == (300, rows[1]["parameter"])]
    truth, estimate = np.transpose([(row["truth"], row["estimate"]) for row in people])
    assert truth.tolist() == simulate(model, participants=25).tables["values"][rows[1]["parameter"]].to_pylist()
    assert rows[1] == rows[1] | {
        "mae": pytest.approx(np.abs(estimate - truth).mean()),
        "bias": pytest.approx((estimate - truth).mean()),
        "r": pytest.approx(stats.pearsonr(truth, estimate)[0]),
        "coverage": np.mean([row["lower"] <= row["truth"] <= row["upper"] for row in people]),
        "n": 25,
    }


def test_the_figures_of_a_recovery_have_its_estimates_and_its_errors():
    job = run_job("recover", model=LBA, participants=5, trials=[40, 80], method={"intervals": False})
    scores = [row for row in job.rows("recovery") if row["parameter"] == "mu_c"]
    people = [row for row in job.rows("recovered") if (row["trials"], row["parameter"]) == (80, "mu_c")]
    scatter = panel(job, "recovery", title=f"mu_c\n80 trials, r = {scores[1]['r']:.2f}")
    assert points(scatter).tolist() == [[row["truth"], row["estimate"]] for row in people]
    errors, guesses = (line.get_xydata().tolist() for line in panel(job, "errors", title="mu_c").lines)
    assert [errors, guesses] == [[[row["trials"], row[name]] for row in scores] for name in ("mae", "prior_mae")]


def test_the_truth_is_moved_to_the_fits_anchor():
    job = run_job("recover", model=LBA, participants=1, trials=5000, values={"F": np.e, "mu_c": 0.5, "mu_f": -0.5})
    truth = {row["parameter"]: row["truth"] for row in job.rows("recovered")}
    assert (truth["F"], truth["mu_c"], truth["mu_f"]) == pytest.approx((1, -0.5, -1.5))
    assert job.rows("recovery")[0]["mae"] < 0.15


def test_too_few_trials_to_fit_leave_a_row_and_a_warning():
    job = run_job("recover", model=LBA, participants=3, trials=[2])
    assert {(row["n"], row["mae"]) for row in job.rows("recovery")} == {(0, None)}
    assert "3 of 3 fits could not be made" in job.warnings[0]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"normal": [0.5, 1]}, stats.truncnorm(-0.5, 0.49, 0.5, 1)),
        *slow(
            ({"normal": [0.5, 0.1], "bounds": [0.5, 0.7]}, stats.truncnorm(0, 2, 0.5, 0.1)),
            ({"lognormal": [-2, 0.3]}, stats.lognorm(0.3, scale=np.exp(-2))),
            ({"gamma": [4, 20]}, stats.gamma(4, scale=1 / 20)),
            ({"beta": [2, 5]}, stats.beta(2, 5)),
            ({"uniform": [0.2, 0.8]}, stats.uniform(0.2, 0.6)),
        ),
    ],
)
def test_values_follow_their_distribution(given, expected):
    drawn = simulate(participants=2000, trials=1, values={"d": given}).tables["values"]
    assert stats.kstest(drawn["d"].to_numpy(), expected.cdf).pvalue > 0.001
    assert set(drawn["F"].to_pylist()) == {2.5}


def test_values_can_be_a_fits_estimates_with_its_by_columns():
    trials = simulate(LBA, participants=2, trials=200).tables["trials"]
    halves = trials.append_column("half", pa.array(["early", "late"] * 200))
    estimates = run_job("fit", data=halves, model=LBA, by=["half"]).tables["estimates"]
    job = simulate(LBA, values=estimates, trials=5)
    assert (job.tables["trials"].column_names[:2], len(job.tables["trials"]), job.warnings) == (
        ["participant", "half"],
        20,
        [],
    )
    values = {(row["participant"], row["half"]): row for row in job.rows("values")}
    for row in estimates.to_pylist():
        assert values[row["participant"], row["half"]][row["parameter"]] == pytest.approx(row["estimate"])


def test_values_can_be_a_file_with_some_of_the_parameters():
    job = simulate(
        ZERO_BACK | {"parameters": {"d": {"fixed": 0.4}}}, values=b"Subject;wg;age\n007;1,5;20\nb;NA;30\nc;0,5;40"
    )
    assert [(row["participant"], row["Wg"], row["d"], row["c"]) for row in job.rows("values")] == [
        ("007", 1.5, 0.4, -0.43),
        ("c", 0.5, 0.4, -0.43),
    ]
    assert [
        words in warning
        for words, warning in zip(
            ["'age'", "('b')", "c = -0.43, Wi = 0.68, s = 0.2, t_shift = 0.0."], job.warnings, strict=True
        )
    ] == [True] * 3


@pytest.mark.parametrize(
    "values", [b"participant,f,F\na,0.5,2", b"participant,parameter,estimate\na,f,0.5\na,F,2"], ids=["wide", "long"]
)
def test_parameters_whose_names_differ_only_in_case_keep_their_values(values):
    (row,) = simulate({"name": "actr_memory"}, values=values).rows("values")
    assert (row["f"], row["F"]) == (0.5, 2)


@every_model
def test_a_schedule_is_shared_by_all_or_matched_by_participant(model):
    first = simulate(model, participants=3, trials=20)
    trials = first.tables["trials"]
    kept = [name for name in ("trial", "item", "onset") if name in first.rows("trials")[0]]
    one = trials[: len(trials) // 3].drop_columns(["participant"])
    assert simulate(model, schedule=one, participants=4).tables["trials"].select(kept) == pa.concat_tables(
        [one.select(kept)] * 4
    )

    backwards = first.tables["values"].take([2, 0])
    again = simulate(model, schedule=trials, values=backwards).tables["trials"]
    assert again.select(["participant", *kept]) == pa.concat_tables(
        [trials[2 * len(one) :], trials[: len(one)]]
    ).select(["participant", *kept])


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"values": {"wg": 1}}, "/values/wg", "Did you mean 'Wg'"),
        ({"values": {"margin": 1}}, "/values/margin", "is derived"),
        ({"values": {"d": 1.5}}, "/values/d", "from 0 to 0.99"),
        ({"values": {"d": {"normal": [9, 0.1]}}}, "/values/d", "Under 1%"),
        ({"values": {"d": {"normal": [0.5, 0.1], "bounds": [0, 2]}}}, "/values/d", "from 0 to 0.99"),
        ({"values": b"id,x\n1,2"}, "/values", "none of the parameters"),
        ({"values": b"id,d\n1,2"}, None, "Row 2, column 'd'"),
        ({"values": b"id,d\n1,0.2\n1,0.3"}, None, "Row 3.*second value"),
        ({"values": b"id,d\n1,0.2", "participants": 2}, "/participants", "has 1 people"),
        ({"values": b"id,block,d\n1,1,0.2"}, "/values", "column 'block' of their own"),
        ({"trials": 5000}, "/trials", "3,723 trials at most"),
        ({"trials": 3000, "participants": 10_000}, "/trials", "20,000,000"),
        ({"trials": 10, "schedule": b"kind,onset,item\ncue,0,a"}, "/trials", "not both"),
        ({"schedule": b"kind,onset,item\ncue,0,a"}, "/select", "No trials"),
        ({"schedule": b"kind,onset,item\nstimulus,0,a"}, None, "Row 2.*before any cue"),
        ({"columns": {"onset": "time"}}, "/columns", "none is given"),
    ],
)
def test_a_wrong_cohort_is_refused_with_its_cause(fields, pointer, words):
    with pytest.raises(InputError, match=words) as refusal:
        simulate(**fields)
    assert refusal.value.pointer == pointer
