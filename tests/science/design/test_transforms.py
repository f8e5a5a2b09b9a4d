"""Transforms and sum coding in formulas."""

import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_science.design import contrasts, transforms
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.factors import Factor

X = np.array([1.0, 2, 3, 5, 8, 13, 4, 6, 9, 2.5, 7, 11])
VARIABLES = {"x": X, "a": Factor(["p", "q", "r"], np.arange(12) % 3), "b": Factor(["u", "v"], np.arange(12) % 2)}
QUICK = {"name": "ml", "intervals": False}


def columns(text, variables=VARIABLES, coding=None):
    formula = formulas.parse(text)
    computed = transforms.with_transforms(formula, variables, transforms.scaling_of(formula, variables, ()))
    return contrasts.design(formula, computed, len(variables["x"]), coding)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed.")
def test_the_columns_are_those_of_r():
    # R leaves out the last level of a sum code, and its polynomials have a length of 1.
    script = f"""
        x <- c({",".join(map(str, X))}); a <- factor(rep(c("p", "q", "r"), 4), c("q", "r", "p"))
        b <- factor(rep(c("u", "v"), 6), c("v", "u")); options(contrasts = c("contr.sum", "contr.poly"))
        cat(format(model.matrix(~ a * b + log(x) + scale(log(x)) + I(poly(x, 3) * sqrt(12))), digits = 15))"""
    printed = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True).stdout
    names, matrix = columns("~ a * b + log(x) + scale(log(x)) + poly(x, 3)", coding="sum")
    assert names[3:9] == ["b[v]", "log(x)", "scale(log(x))", "poly(x, 3)[1]", "poly(x, 3)[2]", "poly(x, 3)[3]"]
    assert matrix.T.ravel() == pytest.approx(np.array(printed.split(), dtype=float), abs=1e-10)


@given(st.lists(st.integers(1, 60), min_size=5, max_size=40, unique=True), st.integers(1, 4))
def test_a_polynomial_is_orthonormal(values, degree):
    _, matrix = columns(f"~ poly(x, {degree})", {"x": np.array(values, dtype=float)})
    assert matrix.T @ matrix / len(values) == pytest.approx(np.eye(degree + 1), abs=1e-7)


def test_a_polynomial_crosses_degree_by_degree():
    names, _ = columns("~ b * poly(x,2)")
    assert names[2:] == ["poly(x, 2)[1]", "poly(x, 2)[2]", "b[v]:poly(x, 2)[1]", "b[v]:poly(x, 2)[2]"]


@pytest.mark.parametrize("text", ["~ log(x + 1)", "~ poly(x, 0)", "~ poly(x)", "~ log(log(x))", "~ factor(x) + log(x)"])
def test_a_transform_that_cannot_be_read_is_refused(text):
    with pytest.raises(ValueError, match="formula"):
        formulas.parse(text)


@pytest.fixture(scope="module")
def trials():
    model = {"name": "lnr", "parameters": {"m": {"formula": "~ match + cue + log(fan)"}}}
    factors, values = {"cue": ["a", "b", "c"], "fan": [1, 2, 3, 7]}, {"m:log(fan)": 0.3, "m:cue[b]": 0.2}
    values |= {"t0": 0.2, "s": 0.4, "lapse": 0}
    return run_job("simulate", model=model, factors=factors, values=values, participants=3, trials=960).tables["trials"]


def fitted(data, formula, **setting):
    parameters = {"m": {"formula": formula, **setting}, "t0": {"fixed": 0.2}, "lapse": {"fixed": 0}}
    return run_job("fit", data=data, model={"name": "lnr", "parameters": parameters}, method=QUICK, runs=0)


def term(job, name):
    return np.array([row["estimate"] for row in job.rows("coefficients") if row["term"] == name], dtype=float)


def test_a_transform_gives_what_a_computed_column_does(trials):
    logs = np.log(trials["fan"].to_numpy())
    by_hand = term(fitted(trials.append_column("logged", pa.array(logs)), "~ match + logged"), "logged")
    assert by_hand == pytest.approx([0.3] * 3, abs=0.06)
    assert term(fitted(trials, "~ match + log(fan)"), "log(fan)") == pytest.approx(by_hand, abs=1e-5)
    scaled = fitted(trials, "~ match + scale(log(fan))")
    assert term(scaled, "scale(log(fan))") == pytest.approx(by_hand * logs.std(ddof=1), abs=1e-5)


def test_a_scaling_is_that_of_the_study_and_not_of_each_person(trials):
    shifted = trials["fan"].to_numpy() * np.where(trials["participant"].to_numpy() == "1", 10.5, 1)
    data = trials.append_column("x", pa.array(shifted))
    plain, scaled = fitted(data, "~ match + x"), fitted(data, "~ match + scale(x)")
    assert term(scaled, "scale(x)") == pytest.approx(term(plain, "x") * shifted.std(ddof=1), rel=1e-4)
    given = fitted(data, "~ match + scale(x)", scaling={"scale(x)": [[0, 2]]})
    assert term(given, "scale(x)") == pytest.approx(term(plain, "x") * 2, rel=1e-4)


def test_sum_coding_changes_the_terms_and_not_the_cells(trials):
    table = trials.to_pandas()
    data = pa.Table.from_pandas(table[(table.participant != "3") | (table.cue != "c")], preserve_index=False)
    plain, summed = fitted(data, "~ match + cue"), fitted(data, "~ match + cue", coding="sum")
    cells = [job.tables["estimates"]["estimate"].to_numpy() for job in (plain, summed)]
    assert cells[1] == pytest.approx(cells[0], abs=1e-4)
    b, c = term(plain, "cue[b]")[:2], term(plain, "cue[c]")
    # The mean over the levels is unknown for someone who lacks one.
    assert term(summed, "cue[b]") == pytest.approx([*(b - (b + c) / 3), np.nan], abs=1e-4, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "setting", "words"),
    [
        ("~ log(less)", {}, "needs positive numbers, and 'less' has 0"),
        ("~ poly(fan, 4)", {}, "needs 5 different values"),
        ("~ log(fan)", {"reference": {"fan": 1}}, "has no reference"),
        ("~ scale(fan)", {"scaling": {"scale(x)": [[0, 1]]}}, "has no 'scale"),
        ("~ 1", {"coding": "sum"}, "no formula to code"),
    ],
)
def test_a_transform_that_does_not_suit_the_data_is_refused(trials, formula, setting, words):
    with pytest.raises(InputError, match=words):
        fitted(trials.append_column("less", pa.array(trials["fan"].to_numpy() - 1)), formula, **setting)


def test_effects_takes_transforms_and_sum_coding(trials):
    def estimates(data, formula, **fields):
        job = run_job("effects", data=data, formula=formula, outcomes=["rt"], family="gaussian", random="~ 1", **fields)
        return {row["term"]: row["estimate"] for row in job.rows("effects")}

    logs = np.log(trials["fan"].to_numpy())
    by_hand = estimates(trials.append_column("logged", pa.array(logs)), "~ 0 + cue + logged")
    summed = estimates(trials, "~ cue + scale(log(fan))", coding="sum")
    assert summed["scale(log(fan))"] == pytest.approx(by_hand["logged"] * logs.std(ddof=1))
    assert summed["cue[b]"] == pytest.approx(by_hand["cue[b]"] - np.mean([by_hand[f"cue[{c}]"] for c in "abc"]))
    robust = run_job("effects", data=trials, formula="~ poly(fan, 2)", outcomes=["rt"])
    assert "poly(fan, 2)[1]" in robust.rows("models")[0]["random"]
    with pytest.raises(InputError, match="'cue'"):
        estimates(trials, "~ log(cue)")
