"""What reports say. tests/web/test_report_layout.py looks at them in a browser."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.reporting import left_out
from cogfit_science.reporting.columns import described, meanings_of
from cogfit_science.reporting.sheets import sheet
from cogfit_science.specs import formulas
from cogfit_science.tasks.fitting.term_text import Terms
from tests.support.reports import MODEL, QUICK, fit, simulation, text_of, trials

RIGHT, WRONG = "the right answer's accumulator", "a wrong answer's accumulator"
SPEED = "E = speed against accuracy"


@pytest.mark.parametrize(
    ("formula", "term", "words"),
    [
        ("~ E", "E[speed]", f"{SPEED}, for every accumulator"),
        ("~ match + E", "E[speed]", f"{SPEED}, for every accumulator"),
        ("~ match * E", "E[speed]", f"{SPEED}, for {WRONG}"),
        ("~ match * E", "intercept", f"the value, for {WRONG}, for E = accuracy"),
        ("~ match * E", "match[true]", f"{RIGHT} against a wrong answer's, for E = accuracy"),
        (
            "~ match * E",
            "match[true]:E[speed]",
            f"how the effect of {SPEED} differs for {RIGHT} against a wrong answer's",
        ),
        ("~ match + match:E", "match[true]:E[speed]", f"{SPEED}, for {RIGHT}"),
        ("~ 0 + E", "E[speed]", "the value, for E = speed"),
        ("~ E * log(x)", "E[speed]", f"{SPEED}, where log(x) is 0, for every accumulator"),
        ("~ match * x", "x", f"one unit more of x, for {WRONG}"),
        ("~ E", "E[a]:b]", "E = a]:b against accuracy, for every accumulator"),
    ],
)
def test_a_term_says_whose_rate_it_changes(formula, term, words):
    terms = Terms(formulas.parse(formula), {"match": "false", "E": "accuracy"}, is_race=True, by_accumulator=True)
    assert terms.in_words(term) == words
    assert terms.is_level(term) == words.startswith("the value")


def test_a_term_under_sum_coding_is_a_main_effect():
    terms = Terms(formulas.parse("~ match * E"), {"match": "no", "E": "accuracy"}, is_summed=True)
    assert terms.in_words("E[speed]") == "E = speed against the mean of all, averaged over match"


def test_a_fit_leads_with_who_was_left_out_and_with_effects_on_their_own_scales():
    text = text_of(fit())
    opening, effects, values = text.result.split("\n\n")
    assert "600 trials of 3 participants" in opening
    assert "2 participants were left out: “4” (fewer than 3 trials); “5” (Too few trials" in opening
    logs = [
        row["estimate"]
        for row in fit().rows("coefficients")
        if (row["parameter"], row["term"]) == ("B", "emphasis[speed]")
    ]
    assert f"against accuracy, for every accumulator: multiplied by {np.exp(np.median(logs)):.3f}." in effects
    onsets = [row["estimate"] for row in fit().rows("estimates") if row["parameter"] == "t0"]
    assert f"Non-decision time (t0): {np.median(onsets):.3f} s." in values
    assert set(text.parameters) >= {row["parameter"] for row in fit().rows("estimates")}


def test_every_column_of_numbers_is_explained():
    effects = run_job("effects", data=trials({}), outcomes=["rt", "correct"], formula="~ emphasis")
    compared = run_job("compare", jobs=[fit(), fit()], folds=0)
    for job in (fit(), effects, compared):
        for caption, table in text_of(job).tables.items():
            numbers = {field.name for field in table.schema if pa.types.is_floating(field.type)}
            assert numbers <= set(meanings_of(table)), caption


def test_effects_on_rts_are_ratios_with_intervals():
    job = run_job("effects", data=trials({}), outcomes=["rt"], formula="~ emphasis")
    (row,), (_, term) = next(iter(text_of(job).tables.values())).to_pylist(), job.rows("effects")
    assert (row["compares"], row["as"]) == ("emphasis = speed against accuracy", "ratio")
    half = 2.776 * term["se"]  # t with 4 degrees of freedom
    expected = np.exp(term["estimate"] + np.array([0, -half, half]))
    assert [row["estimate"], row["lower"], row["upper"]] == pytest.approx(expected, rel=1e-3)


def test_a_job_that_fitted_nobody_says_so():
    text = text_of(run_job("fit", data=trials(dict.fromkeys("12345", 4)), model=MODEL, method=QUICK))
    assert text.result.startswith("Nobody could be fitted with lba, so there are no estimates. 5 participants")
    assert "Too few trials" in next(iter(text.tables.values()))["message"][0].as_py()


def test_warnings_link_to_their_tables_even_if_the_task_does_not_show_them():
    job = replace(fit(), figures=[], warnings=[*fit().warnings, "See the table 'trials', and the table 'absent'."])
    page = job.report().decode()
    linked = set(re.findall(r'href="#([\w-]+)"', page))
    assert {"table-fits", "table-excluded", "table-trials"} <= linked
    assert all(page.count(f'id="{name}"') == 1 for name in linked)


def test_a_long_table_keeps_its_doubtful_rows_in_sight():
    fits = fit().tables["fits"]
    many = pa.concat_tables([fits.filter(fits["fitted"])] * 400 + [fits])
    page = replace(fit(), figures=[], tables=fit().tables | {"fits": many}).report().decode()
    assert "The first 1,000 of 1,204 rows." in page
    assert '<td class="prose">Too few trials' in page


def test_a_simulated_term_names_its_scale():
    rows = {row["quantity"]: row["is"] for row in next(iter(text_of(simulation()).tables.values())).to_pylist()}
    assert rows["B:emphasis[speed]"].endswith("on the log scale")
    assert rows["v"] == f"the value, for {WRONG}, for emphasis = accuracy"


def test_a_repeated_header_is_not_a_participant_who_was_left_out():
    reasons = ["a repeat of the header", "practice", "no response", "practice", "no response"]
    excluded = pa.table({"participant": ["subject", "a", "b", "b", "b"], "reason": reasons})
    assert left_out.absent(excluded, ["a"]) == {"b": "no response"}


def test_a_users_column_takes_no_meaning_from_its_name():
    table = described(pa.table({"n": ["back"], "p": [1e-5], "df": [7.0], "blank": [None]}), {"df": ""})
    shown = sheet("", table)
    assert (shown.rows, list(shown.legend)) == ([("back", "< 0.001", "7")], ["p"])
