"""The parsers that are cogfit's own either read damaged input or refuse it with an InputError."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_science.brain.scan_text import read_text
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError
from tests.science.files.clean_trials import CLEAN, PEOPLE, select
from tests.science.trials import exports

PIECES = [
    *",;\t |\"'\n\r#.-:[]()*+~0é\0",
    "sep=",
    "NA",
    "999",
    "1e999",
    "\n\n",
    "# ",
    "*** LogFrame End ***",
    "Level: 9",
]
TRIALS = PEOPLE["p3"][["correct", "rt"]].to_numpy(dtype=object)[:8].tolist()
TEXTS = {
    "commas": CLEAN[15:25].to_csv(index=False),
    "semicolons": "A title\n" + CLEAN[15:25].to_csv(sep=";", decimal=",", quoting=1),
    "no header": CLEAN[15:25].to_csv(sep=" ", header=False),
    **{program.__name__: program("p3", TRIALS) for program in exports.PROGRAMS},
}


def damaged(text):
    edits = st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 5, 50, 10_000]), st.sampled_from(["", *PIECES]))

    def apply(each):
        result = text
        for share, length, piece in each:
            start = int(share * len(result))
            result = result[:start] + piece + result[start + length :]
        return result

    return st.lists(edits, min_size=1, max_size=4).map(apply)


@pytest.mark.slow
@pytest.mark.parametrize("name", TEXTS)
@given(st.data())
@settings(max_examples=40)
def test_a_damaged_table_gives_trials_or_a_refusal(name, data):
    try:
        rts = select(data.draw(damaged(TEXTS[name])).encode()).trials["rt"].to_numpy()
    except InputError as refusal:
        assert str(refusal).endswith((".", ")"))  # noqa: PT017
    else:
        assert len(rts) > 0
        assert (rts > 0).all()


@given(damaged("# a comment\nnode\ta\tb\tc\n" + "".join(f"{k}\t0.{k}\t-1.5\t2e-{k}\n" for k in range(6))))
def test_a_damaged_scan_gives_a_table_or_a_refusal(text):
    with suppress(InputError):
        assert read_text(text.replace("\0", "").replace("\r", "\n"), ReadOptions()).values.ndim == 2


@given(damaged("~ 0 + match * factor(coherence) + numeric(`the age`):group"))
@settings(max_examples=300)
def test_a_damaged_formula_gives_terms_or_a_refusal(text):
    with suppress(ValueError):
        formula = formulas.parse(text)
        assert {name for term in formula.terms for name in term} <= set(formula.kinds)
