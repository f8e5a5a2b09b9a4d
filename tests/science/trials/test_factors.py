"""The rule that tells a factor from a covariate."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.files.table import ReadOptions
from cogfit_science.files.table_files import read_table
from cogfit_science.specs.formulas import Formula
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.variables import natural_order, read_variables


@pytest.mark.parametrize(
    ("values", "kind", "reference", "expected"),
    [
        ("abcdefghijkl", None, {}, True),
        (range(10), None, {}, True),
        (range(11), None, {}, False),
        ([0.5, 1.5], None, {}, False),
        ([1.0, 2.0], None, {}, True),
        (range(11), "factor", {}, True),
        (range(11), None, {"x": "3"}, True),
        (range(2), "numeric", {}, False),
    ],
)
def test_text_and_a_few_whole_numbers_are_factors_unless_the_spec_says(values, kind, reference, expected):
    content = "id,x\n" + "".join(f"p,{value}\n" for value in values)
    sheet = Sheet(read_table(content.encode(), ReadOptions()))
    assert isinstance(read_variables(sheet, Formula(True, (), {"x": kind}), reference)["x"], Factor) == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["-10", "-2", "-1", "-0.5", "0", ".05", "0.25", "0.5", "1", "2", "10"],
        ["0,125", "0,25", "0,5"],
        ["0.25 mg", "0.5 mg", "2 mg"],
        ["sub-2", "sub-09", "sub-10"],
    ],
)
def test_levels_are_in_numerical_order(labels):
    assert all(natural_order(a) < natural_order(b) for a, b in pairwise(labels))


def test_of_minus_one_and_one_the_first_is_the_reference_and_the_second_the_upper_bound():
    rng = np.random.default_rng(0)
    trials = {"participant": ["a"] * 100, "rt": 0.3 + rng.lognormal(-1, 0.4, 100), "side": [1, -1] * 50}
    data = pa.table(trials | {"response": np.where(rng.random(100) < 0.9, 1, -1)})
    model = {"name": "ddm", "coded_by": "response", "parameters": {"a": {"formula": "~ side"}, "st0": {"fixed": 0}}}
    job = run_job("fit", data=data, model=model, method={"intervals": False})
    assert (job.spec["model"]["upper"], job.spec["model"]["parameters"]["a"]["reference"]) == ("1", {"side": "-1"})
    assert [row["estimate"] > 1 for row in job.rows("estimates") if row["parameter"] == "v"] == [True]
