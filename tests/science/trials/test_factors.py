"""The rule that tells a factor from a covariate."""

import pytest

from cogfit_science.files.table import ReadOptions
from cogfit_science.files.table_files import read_table
from cogfit_science.specs.formulas import Formula
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.variables import read_variables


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
