import pytest

from cogfit_science.specs.errors import InputError
from cogfit_science.trials.factors import require_codes


def words(values):
    return set(map(str, values))


@pytest.mark.parametrize(
    ("kept", "unfiltered"),
    [([100, 500], [100, 500]), (range(4), range(4)), ([1, 2, 3], [1, 2, 3, 99]), ([2, 4, 5], [*range(1, 6), "na"])],
)
def test_two_values_and_those_that_count_from_0_or_1_are_codes(kept, unfiltered):
    assert require_codes("x", words(kept), words(unfiltered), ("formula",)) is None


@pytest.mark.parametrize("values", [range(18, 26), [0, 3, 6, 12, 25, 51], [-1, 0, 1], [1, 2, 4]])
def test_other_short_lists_need_their_kind_said(values):
    with pytest.raises(InputError, match=r"factor\(`set size`\) .* numeric\(`set size`\)"):
        require_codes("set size", words(values), words(values), ("formula",))
