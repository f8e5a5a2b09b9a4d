import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.design import contrasts
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.factors import Factor
from tests.science.helpers import read_rows
from tests.science.reporting.drawn import figure_of, notes, points, tick_labels
from tests.support import effects_studies
from tests.support.independent import studies
from tests.support.reports import text_of

BY_SESSION = {"formula": "~ session", "reference": {"session": "2"}, "preset": "van_der_velde_2021"}
NUMBERS = ("estimate", "se", "df", "statistic", "p")


def compare(job, shared, tolerance, names):
    theirs = {
        (row["outcome"], row["term"]): row for row in read_rows(shared / "reference/accumulators/mixed_effects.csv")
    }
    for row in job.rows("effects"):
        expected = [float(theirs[row["outcome"], row["term"]][name]) for name in names]
        assert [row[name] for name in names] == pytest.approx(expected, **tolerance), row


def test_the_papers_tests_follow_from_its_authors_estimates(shared):
    outcomes = ["mu_c", "mu_f", "sigma_f", "F", "t_er", "mu_difference"]
    content = (shared / "reference/accumulators/vandervelde2021_estimates.csv").read_bytes()
    job = run_job("effects", data=content, outcomes=outcomes, **BY_SESSION)
    t = {(row["outcome"], row["term"]): round(row["statistic"], 3) for row in job.rows("effects")}
    assert (len(t), t["mu_c", "session[1]"], t["mu_difference", "session[1]"], t["t_er", "session[3]"]) == (
        18,
        -2.050,
        -3.133,
        -2.351,
    )
    compare(job, shared, {"abs": 1e-3}, NUMBERS)
    assert job.warnings == ["Participants differ no more than by chance in 'F', so their SD is 0 (a singular fit)."]


@pytest.mark.parametrize(("outcome", "where"), [("correct", {}), ("rt", {"correct": [True]})])
def test_accuracy_and_rt_match_glmer_and_glmmtmb(shared, outcome, where):
    content = (shared / "data/trials/sense2016_vocabulary_practice.csv").read_bytes()
    job = run_job(
        "effects",
        data=content,
        outcomes=[outcome],
        select={"where": {"type": ["test"]} | where, "rt": [0.3, 30]},
        **BY_SESSION,
    )
    assert len(job.rows("effects")) == 3
    compare(job, shared, {"rel": 0.01}, ("estimate", "se", "statistic"))


def study(seed=0, people=12, **changes):
    rng = np.random.default_rng(seed)
    intercepts, visit = rng.normal(0, 2, people).repeat(2), np.tile([1, 2], people)
    columns = {"participant": np.arange(people).repeat(2), "visit": visit, "age": rng.uniform(20, 60, people).repeat(2)}
    return pa.table(columns | {"y": 10 + intercepts + 0.5 * visit + rng.normal(0, 0.5, 2 * people)} | changes)


@given(st.integers(0, 1000), st.integers(8, 30))
def test_two_visits_each_give_the_paired_t_test(seed, people):
    table = study(seed, people)
    y, row = table["y"].to_numpy(), run_job("effects", data=table, outcomes=["y"], formula="~ visit").rows("effects")[1]
    paired = stats.ttest_rel(y[1::2], y[::2])
    assert (row["term"], row["statistic"], row["df"], row["p"]) == (
        "visit[2]",
        *(pytest.approx(v, rel=1e-4) for v in (paired.statistic, people - 1, paired.pvalue)),
    )


def test_a_covariate_between_people_gives_the_regression_on_their_means():
    table = study()
    row = run_job("effects", data=table, outcomes=["y"], formula="~ age", random="~ 1").rows("effects")[1]
    line = stats.linregress(table["age"].to_numpy()[::2], table["y"].to_numpy().reshape(-1, 2).mean(axis=1))
    assert (row["term"], row["estimate"], row["se"], row["df"]) == (
        "age",
        *(pytest.approx(v, rel=1e-4) for v in (line.slope, line.stderr, 10)),
    )


@given(st.integers(0, 1000), st.integers(1, 3))
def test_two_groups_give_welchs_test(seed, visits):
    ps = effects_studies.unequal_groups(np.random.default_rng(seed), 0.5, visits)
    assert ps["effects"] == pytest.approx(ps["t test"], rel=1e-5)


@given(st.integers(0, 1000))
def test_an_effect_that_people_differ_in_gives_the_paired_test_of_their_means(seed):
    ps = effects_studies.repeated_measures(np.random.default_rng(seed), 0.1)
    assert ps["effects"] == pytest.approx(ps["t test"], rel=1e-5)


def test_a_mean_is_tested_against_zero():
    table = study(y=np.random.default_rng(0).normal(0.5, 1, 24)).filter(np.arange(24) % 2 == 0)
    job = run_job("effects", data=table, outcomes=["y"], formula="~ 1")
    assert job.rows("effects")[0]["p"] == pytest.approx(stats.ttest_1samp(table["y"].to_numpy(), 0).pvalue)
    assert "1 mean tested against 0" in text_of(job).result


def test_yes_or_no_from_each_person_gives_the_log_odds_ratio():
    yes = np.repeat([True, False, True, False], [30, 10, 15, 25])
    table = pa.table({"participant": np.arange(80), "group": np.repeat(["a", "b"], 40), "yes": yes})
    row = run_job("effects", data=table, outcomes=["yes"], family="binomial", formula="~ group").rows("effects")[1]
    woolf = np.sqrt(sum(1 / count for count in (30, 10, 15, 25)))
    assert (row["estimate"], row["se"]) == pytest.approx((np.log(15 / 25 / 3), woolf * np.sqrt(40 / 39)), rel=1e-3)


def test_no_result_depends_on_the_reference_level():
    table = studies.trials(np.random.default_rng(0), [40, 15] * 6, slope_sd=0.2)
    fields = {"data": table, "outcomes": ["rt", "correct"], "formula": "~ condition + group"}
    first, second = (run_job("effects", **fields, reference={"condition": level}).rows("effects") for level in (0, 1))
    for k in (1, 4):
        assert first[k]["statistic"] == pytest.approx(-second[k]["statistic"], rel=1e-3)


def test_the_slopes_sds_are_recovered():
    table = studies.trials(np.random.default_rng(0), [100] * 300, slope_sd=0.1)
    job = run_job("effects", data=table, outcomes=["rt", "correct"], formula="~ condition")
    assert [row["random"] for row in job.rows("models")] == ["~ 1 + condition"] * 2
    assert [row["sd"] for row in job.rows("random_sds")] == pytest.approx([0.15, 0.1, 0.75, 0.5], rel=0.25)


def test_groups_that_differ_only_in_spread_have_the_same_log_odds():
    rng, person = np.random.default_rng(0), np.arange(600).repeat(30)
    odds = 2 + (rng.normal(size=600) * np.repeat([0.3, 1.5], 300))[person]
    table = pa.table({"participant": person, "group": person // 300, "correct": rng.logistic(size=len(person)) < odds})
    fields = {"data": table, "outcomes": ["correct"], "formula": "~ group"}
    ours, classical = (run_job("effects", **fields, random=random).rows("effects")[1] for random in (None, "~ 1"))
    assert ours["p"] > 0.1 > 0.05 > classical["p"]


@pytest.mark.slow
@pytest.mark.parametrize("study", [effects_studies.uneven_trials, effects_studies.gamma_between_people])
def test_trials_without_effects_show_few(study):
    assert np.mean(list(effects_studies.rates(study, 30, seed=2).values())) < 13


def test_a_sham_label_on_real_blocks_is_not_found_and_a_real_change_is(shared):
    assert effects_studies.rates(effects_studies.sham_blocks, 20, seed=1)["effects"] <= 10
    assert effects_studies.sham_blocks(np.random.default_rng(0), 0.1)["effects"] < 0.001


def test_an_effect_that_rests_on_one_person_is_not_tested():
    job = run_job("effects", data=study(group=["a"] * 22 + ["b"] * 2), outcomes=["y"], formula="~ group")
    assert (job.rows("effects")[1]["p"], "one participant's rows" in job.warnings[0]) == (None, True)


def test_a_table_of_people_supplies_the_group():
    people = pa.table({"id": np.arange(12)[::-1], "group": ["b"] * 4 + ["a"] * 8})
    fields = {"outcomes": ["y"], "formula": "~ visit * group"}
    joined = run_job("effects", data=study(), people={"data": people}, **fields)
    inline = run_job("effects", data=study(group=["a"] * 16 + ["b"] * 8), **fields)
    assert (joined.rows("effects"), joined.spec["people"]["id"]) == (inline.rows("effects"), "id")


@pytest.mark.parametrize("values", effects_studies.LISTS)
def test_a_short_list_of_numbers_is_a_factor_only_if_it_looks_like_codes(values):
    assert effects_studies.readings(values) == {effects_studies.LISTS[values]}


def test_practice_is_left_out_unless_it_is_what_is_tested():
    table = studies.trials(np.random.default_rng(0), [30] * 8)
    table = table.append_column("practice", pa.array(np.arange(240) % 30 < 4))
    jobs = [
        run_job("effects", data=table, outcomes=["rt"], formula=formula) for formula in ("~ condition", "~ practice")
    ]
    assert [job.rows("models")[0]["n"] for job in jobs] == [208, 240]


def test_by_tests_each_level_on_its_own():
    fields = {"data": study(site=["x", "x", "y", "y"] * 6), "outcomes": ["y"], "formula": "~ visit"}
    rows = run_job("effects", **fields, by=["site"]).rows("effects")
    alone = run_job("effects", **fields, select={"where": {"site": ["y"]}}).rows("effects")
    assert rows[2:] == [row | {"outcome": "y[site=y]"} for row in alone]


@pytest.mark.parametrize("dropped", [[], ["rt"]])
@pytest.mark.parametrize("fields", [{}, {"random": "~ 1"}, {"by": ["group"]}])
def test_a_resolved_spec_plans_again_to_itself(dropped, fields):
    table = studies.trials(np.random.default_rng(0), [30] * 8).drop_columns(dropped)
    job = run_job("effects", data=table, outcomes=["correct"], formula="~ condition", **fields)
    again = run_job(**job.spec | {"data": table})
    assert (again.spec, again.tables) == (job.spec, job.tables)


def test_the_figure_has_every_factor_and_names_the_covariates_that_it_lacks():
    job = run_job("effects", data=study(group=["a"] * 12 + ["b"] * 12), outcomes=["y"], formula="~ visit * group + age")
    figure = figure_of(job, "means")
    (axes,), cells = figure.axes, [f"{visit} \N{MULTIPLICATION SIGN} {group}" for visit in "12" for group in "ab"]
    assert (tick_labels(axes.xaxis), axes.get_ylabel()) == (cells, "y")
    drawn = {(cells[round(x)], y) for x, y in points(axes)}
    assert drawn == {(row["level"], row["mean"]) for row in job.rows("cell_means")}
    assert "Does not show age" in notes(figure)
    assert {row["level"] for row in job.rows("means")} == {"1", "2"}


@pytest.mark.parametrize(("factor", "is_joined"), [("visit", True), ("group", False)])
def test_a_line_joins_only_medians_of_the_same_people(factor, is_joined):
    job = run_job("effects", data=study(group=["a"] * 12 + ["b"] * 12), outcomes=["y"], formula=f"~ {factor}")
    assert np.isfinite(figure_of(job, "means").axes[0].lines[0].get_xdata()).all() == is_joined


def test_the_report_names_the_reference_of_every_factor():
    job = run_job("effects", data=study(group=["a"] * 12 + ["b"] * 12), outcomes=["y"], formula="~ visit * group")
    compared = next(iter(text_of(job).tables.values()))["compares"].to_pylist()
    assert compared[:2] == ["visit = 2 against 1, for group = a", "group = b against a, for visit = 1"]


def test_a_level_without_an_error_is_not_tested():
    rng, visit = np.random.default_rng(0), np.tile([1, 2], 100)
    table = pa.table(
        {"participant": np.arange(200) // 20, "visit": visit, "correct": (visit == 2) | (rng.random(200) < 0.6)}
    )
    job = run_job("effects", data=table, outcomes=["correct"], formula="~ visit")
    assert (job.spec["family"], job.rows("effects")[1]["p"]) == ({"correct": "binomial"}, None)
    assert "only yeses" in job.warnings[0]


def test_a_parameter_that_its_prior_set_brings_a_warning():
    trials = run_job("simulate", model={"name": "actr_lba"}, participants=8, trials=200).tables["trials"]
    trials = trials.append_column("half", pa.array(["a", "b"] * 800))
    fit = run_job("fit", data=trials, model={"name": "actr_lba", "parameters": {"F": {"free": True}}}, by=["half"])
    job = run_job("effects", data=(fit, "estimates"), formula="~ half")
    assert "lapse" not in job.spec["outcomes"]
    assert "F was set more by the prior than by the data in 16 of 16 fits." in job.warnings
    assert not any(warning.startswith("speed") for warning in job.warnings)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("~ 1", ["intercept"]),
        ("~ a * x", ["intercept", "a[q]", "x", "a[q]:x"]),
        ("~ a:b + b + a", ["intercept", "b[2]", "b[3]", "a[q]", "a[q]:b[2]", "a[q]:b[3]"]),
        ("~ 0 + a + b", ["a[p]", "a[q]", "b[2]", "b[3]"]),
        ("~ `a` + a:x - 1", ["a[p]", "a[q]", "a[p]:x", "a[q]:x"]),
    ],
)
def test_a_formula_has_the_columns_that_r_gives_it(text, terms):
    variables = {
        "a": Factor(["p", "q"], np.arange(12) % 2),
        "b": Factor(["1", "2", "3"], np.arange(12) % 3),
        "x": np.arange(12.0),
    }
    names, matrix = contrasts.design(formulas.parse(text), variables, 12)
    assert (names, np.linalg.matrix_rank(matrix)) == (terms, len(terms))


@pytest.mark.parametrize(
    "text", ["y ~ a", "~ __import__('os').system('id')", "~ exp(a)", "~ a + (1 | id)", "~ a +", "~ 0", "~ a ** 2"]
)
def test_a_formula_is_never_code(text):
    with pytest.raises(ValueError, match="formula"):
        TypeAdapter(formulas.FormulaText).validate_python(text)


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"formula": "~ vist"}, "/formula", "Did you mean 'visit'"),
        ({"reference": {"visit": 3}}, "/reference/visit", "no level '3'"),
        ({"outcomes": []}, "/outcomes", "Name the outcomes"),
        ({"formula": "~ factor(age) + age:visit + participant"}, "/data", "24 rows of 12 participants, for 25"),
        ({"formula": "~ visit + twice", "data": study(twice=np.tile([2.5, 5], 12))}, "/formula", "cannot tell twice"),
        ({"select": {"where": {"visit": [1]}}}, "/formula", "under two levels"),
        ({"select": {"where": {"participant": [1]}}, "formula": "~ 1"}, "/data", "takes several people"),
        ({"random": "~ age"}, "/random", "The formula has no 'age'"),
        ({"random": "~ age", "formula": "~ age"}, "/random", "never varies within"),
        ({"random": "~ 0 + visit"}, "/random", "always has an intercept"),
        ({"by": ["visit"]}, "/by/0", "is in the formula"),
        ({"family": "gamma", "data": study(y=np.arange(24.0))}, "/family", "Row 2, column 'y': y is 0"),
        ({"data": study(y=np.ones(24))}, "/outcomes", "does not vary"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_with_its_cause(fields, pointer, words):
    with pytest.raises(InputError, match=words) as refusal:
        run_job("effects", **{"data": study(), "outcomes": ["y"], "formula": "~ visit"} | fields)
    assert refusal.value.pointer == pointer
