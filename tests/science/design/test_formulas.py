"""Formulas on the parameters of every model, from the spec to the tables."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from cogfit_jobs.in_process import run_job
from cogfit_science.design import resolution
from cogfit_science.design.design import Designer
from cogfit_science.design.settings import resolve_settings
from cogfit_science.models.registry import MODELS, AnyModel
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.tables import from_table
from tests.science.helpers import evaluate
from tests.science.reporting.drawn import figure_of, panel, tick_labels

FACTORS = {"load": ["high", "low"], "cue": ["a", "b", "c"]}
QUICK = {"name": "ml", "intervals": False}


def model(name="lba", options=None, **formulas):
    settings = {p: {"formula": given} if isinstance(given, str) else given for p, given in formulas.items()}
    return {"name": name, "parameters": settings, **(options or {})}


def trials_of(spec, trials=600, participants=1, **fields):
    """With two factors and a covariate."""
    job = run_job("simulate", model=spec, participants=participants, trials=trials, factors=FACTORS, **fields)
    table = job.tables["trials"]
    return table.append_column("age", pa.array(np.random.default_rng(0).normal(30, 5, len(table))))


def laid_out(spec, table):
    spec = TypeAdapter(AnyModel).validate_python(spec)
    spec = spec.model_copy(
        update={"parameters": resolve_settings(spec.build(), spec.parameters, priors=True, trade_offs=True)}
    )
    spec, _ = resolution.resolve_design(spec, trials := from_table(table))
    return Designer(spec)(trials)


def by_cell(job, table="estimates", column="estimate"):
    rows = job.rows(table)
    labels = [name for name in rows[0] if name in (*FACTORS, "match", "accumulator", "term")]
    return {(row["parameter"], *filter(None, map(row.get, labels))): row[column] for row in rows}


@pytest.mark.parametrize("name", ["actr_lba", "lba", "lnr"])
def test_a_formula_on_every_parameter_is_a_fit_by_that_factor(name):
    table = trials_of({"name": name}, 1200, values={"lapse": 0})
    table = table.set_column(
        table.column_names.index("rt"),
        "rt",
        pc.if_else(pc.equal(table["load"], "low"), table["rt"], pc.multiply(table["rt"], 1.3)),
    )
    free = [p for p in MODELS[name].parameters if not p.fixed]
    formulas = {p.name: "~ match * load" if p.formula else "~ load" for p in free}
    fixed = {"lapse": {"fixed": 0}} | ({"sv": {"fixed": 1}} if name == "lba" else {})
    apart = run_job("fit", data=table, by=["load"], model=model(name, **fixed), method=QUICK)
    together = run_job("fit", data=table, model=model(name, **fixed, **formulas), method=QUICK)
    for column in ("loglik", "n_parameters"):
        assert together.rows("fits")[0][column] == pytest.approx(pc.sum(apart.tables["fits"][column]).as_py(), abs=1e-4)
    onset = "t_er" if name == "actr_lba" else "t0"
    assert by_cell(together)[onset, "high"] == pytest.approx(by_cell(apart)[onset, "high"], abs=1e-3)


DESIGNS = [
    model(v="~ match * load + age", B="~ cue + accumulator", t0="~ load + accumulator", lapse="~ cue + load"),
    model("lnr", {"responses": ["x", "y", "z"]}, m="~ accumulator + match:age", s="~ match"),
    model("actr_lba", F="~ load + cue", start_range="~ age", mu_c="~ 0 + cue"),
    model("actr_zero_back", d="~ load + age", Wg="~ cue", s="~ load", t_shift="~ load", lapse="~ load"),
    model("actr_zero_back", {"base_level": "exact"}, d="~ load", F="~ trial_type"),
]


@pytest.mark.parametrize("spec", DESIGNS, ids=lambda spec: spec["name"])
@given(seed=st.integers(0, 1000))
def test_every_gradient_matches_finite_differences(spec, seed):
    design, trials = laid_out(spec, trials_of(spec | {"parameters": {}}, 40))
    rng, data = np.random.default_rng(seed), design.likelihood(trials).data
    point = design.values_at({p.name: p.typical or 0.01 for p in design.model.parameters})
    point *= np.exp(0.03 * rng.normal(size=len(point)))
    step = 1e-7 * rng.normal(size=len(point)) * np.abs(point)
    selectors = [np.append(k, design.selector[1:]) for k in range(len(design.derived))]
    for address, passed in [
        (design.kernels.loglik, data),
        *((design.kernels.derived, selector) for selector in selectors),
    ]:
        rise = evaluate(address, point + step, passed)[0] - evaluate(address, point - step, passed)[0]
        assert evaluate(address, point, passed)[1] @ step == pytest.approx(rise / 2, rel=1e-4, abs=1e-12)


@pytest.mark.parametrize("count", [60, 700])
def test_each_trial_has_the_parameters_that_its_terms_give(count):
    spec = model(
        options={"responses": ["x", "y", "z"]}, v="~ match + age", B="~ load + accumulator", lapse={"fixed": 0}
    )
    values = {"v": 0.5, "v:match[true]": 1.5, "v:age": 0.02, "sv": 1, "A": 0.6, "t0": 0.1, "lapse": 0}
    values |= {"B": 0.9, "B:load[low]": -0.2, "B:accumulator[y]": 0.3, "B:accumulator[z]": -0.1}
    table = trials_of(spec | {"parameters": {}}, count, values={"lapse": 0})
    design, trials = laid_out(spec, table)
    total = evaluate(design.kernels.loglik, design.values_at(values), design.likelihood(trials).data)[0]

    from scipy.stats import norm

    expected = 0
    for row in table.to_pylist():
        for name, bias in zip("xyz", (0, 0.3, -0.1), strict=True):
            v, t = 0.5 + 1.5 * (name == row["answer"]) + 0.02 * row["age"], row["rt"] - 0.1
            B = 0.9 * math.exp(bias - 0.2 * (row["load"] == "low"))
            near, far = B / t - v, (B + 0.6) / t - v
            density = (v * (norm.cdf(far) - norm.cdf(near)) + norm.pdf(near) - norm.pdf(far)) / 0.6
            done = 1 + t / 0.6 * (near * norm.cdf(near) - far * norm.cdf(far) + norm.pdf(near) - norm.pdf(far))
            expected += math.log(density / norm.cdf(v) if name == row["response"] else 1 - done / norm.cdf(v))
    assert total == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("spec", "values"),
    [
        (model(B="~ load + cue", v="~ match + accumulator"), {"B:load[low]": -0.3, "v:accumulator[2]": 0.4}),
        (model(sv="~ match", options={"responses": list("abcd")}), {"sv:match[false]": -0.3}),
        (model("lba", {"rates": "lognormal"}, B="~ load"), {"B": 2, "B:load[low]": -0.3}),
        (model("lnr", m="~ match * load"), {"m:match[true]:load[low]": -0.2}),
        (model("actr_lba", F="~ load"), {"F": 1.5, "F:load[low]": {"normal": [0.5, 0.2]}}),
        (model("actr_zero_back", Wg="~ load"), {"Wg:load[low]": 0.3}),
    ],
)
@pytest.mark.slow
def test_terms_are_recovered_and_their_intervals_cover(spec, values):
    trials = 160 if "zero" in spec["name"] else 600
    job = run_job("recover", model=spec, values=values, factors=FACTORS, participants=20, trials=trials)
    scores = {row["parameter"]: row for row in job.rows("recovery")}
    for term in filter(lambda name: ":" in name, values):
        assert abs(scores[term]["bias"]) < 0.7 * scores[term]["mae"]
        assert scores[term]["mae"] < 0.6 * scores[term]["prior_mae"]
    assert np.mean([row["coverage"] for row in scores.values()]) > 0.85
    assert all(any(axes.has_data() for axes in figure_of(job, name).axes) for name in job.figures)


def test_a_covariate_is_recovered_wherever_its_zero_lies():
    spec, ages = model(v="~ match + match:age"), np.random.default_rng(0).normal(0, 1, 2000)
    schedule = pa.table({"age": ages})
    table = run_job(
        "simulate", model=spec, schedule=schedule, participants=1, values={"v:match[true]:age": 0.4}
    ).tables["trials"]
    here = run_job("fit", data=table, model=spec)
    moved = table.set_column(table.column_names.index("age"), "age", pa.array(2000 + ages / 10))
    there = run_job("fit", data=moved, model=spec)
    term = "v", "match[true]:age"
    assert by_cell(here, "coefficients", "lower")[term] < 0.4 < by_cell(here, "coefficients", "upper")[term]
    assert by_cell(there, "coefficients")[term] == pytest.approx(10 * by_cell(here, "coefficients")[term], rel=1e-3)
    assert by_cell(there) == pytest.approx(by_cell(here), rel=1e-3)


def test_the_reference_and_the_order_of_the_rows_change_no_cell():
    table = trials_of({"name": "lba"})
    first = run_job("fit", data=table, model=model(B="~ load + cue"))
    other = model(B={"formula": "~ cue + load", "reference": {"cue": "C", "load": "low"}})
    second = run_job("fit", data=table.take(np.arange(len(table))[::-1]), model=other)
    assert second.spec["model"]["parameters"]["B"]["reference"] == {"cue": "c", "load": "low"}
    cells = {frozenset(key): value for key, value in by_cell(second).items()}
    assert {frozenset(key): value for key, value in by_cell(first).items()} == pytest.approx(cells, rel=1e-3)
    cell, terms = by_cell(first), by_cell(first, "coefficients")
    assert terms["B", "load[low]"] == pytest.approx(math.log(cell["B", "low", "b"] / cell["B", "high", "b"]))
    assert by_cell(second, "coefficients")["B", "cue[a]"] == pytest.approx(-terms["B", "cue[c]"], abs=1e-3)
    assert run_job(**first.spec | {"data": table}).tables == first.tables


@pytest.mark.parametrize(
    ("spec", "free"),
    [
        (model("actr_lba", F="~ load"), 7),
        (model("actr_lba", F="~ load", mu_c={"fixed": -0.5}), 7),
        (model("actr_lba", F="~ load", mu_c="~ load"), 8),
        (model("actr_lba", F={"formula": "~ load", "free": True}), None),
        (model("actr_lba", F="~ load", mu_c="~ load", mu_f="~ load"), None),
        (model("actr_lba", F="~ cue", mu_c="~ load + cue", mu_f="~ load * cue"), None),
        (model("actr_lba", F="~ cue", mu_c="~ load + cue", mu_f="~ load"), 12),
        (model("actr_lba", F="~ age", mu_c="~ age", mu_f="~ age"), None),
        (model(sv="~ match"), 6),
        (model(sv="~ match", B="~ match", A="~ match"), None),
        (model(sv="~ match", B="~ match", A={"fixed": 0}), None),
        (model(sv="~ load", B="~ load", A="~ load", v="~ match * load"), None),
        (model(sv={"free": True}), None),
        (model(sv={"free": True}, A={"fixed": 0}), None),
        (model(sv={"free": True}, A={"fixed": 0.5}), 6),
        (model("lba", {"rates": "lognormal"}, B={"free": True}), None),
        (model("lba", {"rates": "frechet"}, B="~ load", A="~ load", v="~ match + load"), None),
        (model("actr_zero_back", c="~ load", Wg="~ load", F="~ load"), None),
    ],
)
def test_a_design_is_refused_just_when_its_likelihood_is_flat(spec, free):
    table = trials_of(spec | {"parameters": {}}, 240)
    design, trials = laid_out(spec, table)
    values = {p.name: p.typical for p in design.model.parameters} | {"v:match[true]": 1, "Wi": 0.5}
    values |= {name: setting["fixed"] for name, setting in spec["parameters"].items() if "fixed" in setting}
    slopes = []
    for rows in np.array_split(np.arange(len(table)), 40):
        data = design.likelihood(
            trials | {"scored": np.isin(np.arange(len(table)), rows) & trials.get("scored", True)}
        ).data
        slopes.append(evaluate(design.kernels.loglik, design.values_at(values), data)[1][design.free])
    sizes = np.linalg.svd(slopes / np.linalg.norm(slopes, axis=0), compute_uv=False)
    assert (sizes[-1] < 1e-7) == (free is None)
    if free:
        assert run_job("fit", data=table, model=spec, method=QUICK).rows("fits")[0]["n_parameters"] == free
    else:
        with pytest.raises(InputError, match="Anchor them"):
            run_job("fit", data=table, model=spec, method=QUICK)


def settings_of(spec):
    spec = TypeAdapter(AnyModel).validate_python(spec)
    return resolve_settings(spec.build(), spec.parameters, priors=True)


@pytest.mark.parametrize(
    "spec",
    [
        *({"name": name} for name in MODELS),
        *({"name": "lba", "rates": rates} for rates in ("gamma", "lognormal")),
        *({"name": "rdm", "learning": {"rule": rule}} for rule in ("base_level", "delta")),
    ],
)
def test_writing_out_a_default_changes_nothing(spec):
    defaults = settings_of(spec)
    for name, setting in defaults.items():
        whole = setting.model_dump(exclude_none=True)
        parts = [("formula",), ("formula", "fixed"), ("pooled", "bounds"), ("pooled", "prior"), whole]
        for fields in parts:
            written = {field: whole[field] for field in fields if field in whole}
            assert settings_of(spec | {"parameters": {name: written}}) == defaults


@pytest.mark.parametrize(
    ("sv", "anchor"),
    [
        ({"formula": "~ load * match"}, (1, "true")),
        ({"formula": "~ match", "reference": {"match": False}}, (1, "false")),
        ({"prior": {"lognormal": [0, 1]}}, (1, "true")),
        ({"bounds": [2, 5]}, (None, "true")),
        ({"free": True}, (None, "true")),
    ],
)
def test_the_right_response_sets_the_scale_unless_a_spec_says_otherwise(sv, anchor):
    setting = settings_of(model(sv=sv))["sv"]
    assert (setting.fixed, setting.levels["match"]) == anchor


def test_priors_place_what_a_design_leaves_open_and_nothing_else():
    job = run_job(
        "fit", data=trials_of({"name": "actr_lba"}), model=model("actr_lba", F="~ load", mu_c="~ load", mu_f="~ load")
    )
    statuses = by_cell(job, column="status") | by_cell(job, "coefficients", "status")
    assert [statuses["F", "high"], statuses["mu_c", "high"], statuses["speed", "low"]] == [
        "fixed",
        "estimated",
        "derived",
    ]
    assert {statuses[key] for key in [("F", "low"), ("mu_c", "low"), ("b", "low"), ("F", "load[low]")]} == {"prior"}


def test_a_person_who_lacks_a_level_keeps_the_other_cells():
    table = trials_of({"name": "lba"}, participants=3)
    lacks = (pc.field("participant") == "2") & (pc.field("cue") == "a")
    table = table.filter(~lacks & ~((pc.field("participant") == "3") & (pc.field("cue") == "c")))
    job = run_job("fit", data=table, model=model(B="~ cue"), method=QUICK)
    assert job.tables["fits"]["n_parameters"].to_pylist() == [8, 7, 7]
    terms = [(row["participant"], row["status"]) for row in job.rows("coefficients") if row["parameter"] == "B"]
    assert terms == [("1", "estimated")] * 3 + [("2", "unidentified")] * 3 + [("3", "estimated")] * 2
    assert job.tables["estimates"]["estimate"].null_count == 0
    unanchored = run_job("fit", data=table, model=model(sv="~ cue"), method=QUICK).rows("fits")
    assert [row["fitted"] for row in unanchored] == [True, False, True]
    assert "lacks the cells" in unanchored[1]["message"]


@pytest.mark.parametrize("formula", ["~ match", "~ match + load", "~ match + age"])
def test_without_errors_the_wrong_rate_has_no_estimate(formula):
    table = trials_of({"name": "lba"}).filter(pc.field("correct"))
    rows = run_job("fit", data=table, model=model(v=formula), method={"name": "ml"}).rows("estimates")
    assert {(row["match"], row["status"]) for row in rows if row["parameter"] == "v"} == {
        ("false", "unidentified"),
        ("true", "estimated"),
    }


def test_bounds_hold_in_every_cell():
    spec = model(B={"formula": "~ load + cue", "bounds": [0.9, 1.1]})
    table = trials_of(model(B="~ load + cue"), values={"B": 1, "B:load[low]": 0.3, "B:cue[b]": -0.3})
    job = run_job("fit", data=table, model=spec)
    cells = [row["estimate"] for row in job.rows("estimates") if row["parameter"] == "B"]
    assert len(cells) == 6
    assert 0.9 - 1e-6 < min(cells) < max(cells) < 1.1 + 1e-6


@pytest.mark.parametrize(
    ("spec", "fields", "message"),
    [
        (model(B="~ lod"), {}, "no column 'lod'"),
        (model(B="~ __import__('os')"), {}, "Cannot read"),
        (model(B="~ response"), {}, "what the model predicts"),
        (model(B="~ load"), {"by": ["load"]}, "is in by"),
        (model(B="~ participant"), {}, "never varies"),
        (model(B="~ factor(age)"), {}, "more than 60 coefficients"),
        (model(B="~ numeric(load)"), {}, "is not a number"),
        (model(B="~ numeric(age)", A="~ factor(age)"), {}, "a factor in one formula"),
        (model(B={"formula": "~ load", "reference": {"load": "mid"}}), {}, "no level 'mid'"),
        (model(B={"reference": {"load": "low"}}), {}, "The formula has no 'load'"),
        (model(A={"formula": "~ load", "fixed": 0}), {}, "cannot be exactly 0"),
        (model(lapse="~ match"), {}, "same for all"),
        (model(B="~ accumulator"), {"columns": {"correct": "correct"}}, "needs columns for the response"),
        (model("actr_lba", mu_c="~ match"), {}, "no column 'match'"),
    ],
)
def test_a_faulty_formula_is_refused_with_its_cause(spec, fields, message):
    with pytest.raises((InputError, ValueError), match=message):
        run_job("fit", data=trials_of({"name": "lba"}, 100), model=spec, **fields)


@pytest.mark.parametrize("name", ["deadline", "scored", "row", "fold", "item"])
def test_a_variable_may_have_a_name_that_trials_use(name):
    table = trials_of({"name": "lba"})
    expected = run_job("fit", data=table, model=model(B="~ load"), method=QUICK)
    renamed = table.rename_columns([name if column == "load" else column for column in table.column_names])
    job = run_job("fit", data=renamed, model=model(B=f"~ {name}"), method=QUICK)
    assert job.tables["fits"] == expected.tables["fits"]
    assert run_job("compare", jobs=[job, expected], folds=2).rows("comparison")[0]["delta_cv_loglik"] == 0


def test_a_trial_that_lacks_a_variable_is_left_out_but_stays_in_a_history():
    for name, parameter in (("lba", "B"), ("actr_zero_back", "Wg")):
        table = trials_of({"name": name}, 80)
        load = [None if row in (0, 5) else level for row, level in enumerate(table["load"].to_pylist())]
        table = table.set_column(table.column_names.index("load"), "load", pa.array(load))
        job = run_job("fit", data=table, model=model(name, **{parameter: "~ load"}))
        lost = 2 if name == "lba" else 1  # the first row of the other is a cue
        assert [row["reason"] for row in job.rows("excluded")] == ["load is missing"] * lost
        assert (job.rows("fits")[0]["n_trials"], len(job.tables["trials"])) == (80 - lost, 78 if name == "lba" else 88)


@pytest.mark.slow
def test_a_fit_with_formulas_feeds_every_other_task():
    spec = model(B="~ load")
    values = {"B": 1, "B:load[low]": -0.4, "v": 1, "v:match[true]": {"uniform": [0.5, 3]}, "A": 0.6, "t0": 0.25}
    table = trials_of(spec, participants=10, values=values)
    fit = run_job("fit", data=table, model=spec, runs=20)
    assert min(row["p"] for row in fit.rows("goodness")) > 0.01
    assert min(row["r"] for row in fit.rows("correlations")) > 0.95
    assert "race" not in fit.figures
    assert tick_labels(panel(fit, "estimates", ylabel="B").xaxis) == ["high", "low"]
    assert run_job("importance", job=fit, runs=20).rows("ranking")[0]["parameter"] == "v"

    again = run_job("simulate", model=spec, values=(fit, "estimates"), factors=FACTORS, trials=6000).tables["trials"]
    for load in FACTORS["load"]:
        medians = [np.median(trials.filter(pc.field("load") == load)["rt"]) for trials in (table, again)]
        assert medians[1] == pytest.approx(medians[0], rel=0.02)
    with pytest.raises(InputError, match="The fit gave B the formula"):
        run_job("simulate", model={"name": "lba"}, values=(fit, "estimates"))
    with pytest.raises(InputError, match="a value for each cell"):
        run_job("simulate", model=spec, values=fit.tables["estimates"], factors=FACTORS)

    (_, effect) = run_job("effects", data=(fit, "estimates"), outcomes=["B"], formula="~ load").rows("effects")
    assert (effect["term"], effect["p"] < 1e-4) == ("load[low]", True)
    tested = run_job("effects", data=(fit, "estimates"), outcomes=["v"], formula="~ 1").rows("effects")
    assert len({row["outcome"] for row in tested if row["outcome"].startswith("v[")}) == len(tested) > 1


def test_a_seed_gives_the_same_trials_whether_responses_are_coded_by_name_or_by_accuracy():
    options = {"responses": ["x", "y", "z"]}
    by_accuracy, by_name = (trials_of(model(options=options, **more), 90) for more in ({}, {"B": "~ accumulator"}))
    assert by_name["response"] == by_accuracy["response"]
    assert by_name["rt"].to_numpy() == pytest.approx(by_accuracy["rt"].to_numpy())
