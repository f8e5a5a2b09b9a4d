"""Labels are shortened without losing what tells them apart."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_science.reporting.labels import cell_labels, printable, shortened, term_labels, width

LONG = "presented_in_the_left_visual_field_after_a_mask"


@pytest.mark.parametrize(
    "pattern", [LONG + "_{}", "{}_" + LONG, LONG + "_{}_" + LONG, "刺激の提示条件" * 4 + "{}" + "の場合" * 6]
)
def test_the_part_that_differs_is_kept_whole(pattern):
    parts = ["speed", "neutral", "accuracy", "10", "11"]
    names = shortened([pattern.format(part) for part in parts], 20)
    assert all(part in name and width(name) <= 20 for part, name in zip(parts, names, strict=True)), names


def test_labels_that_share_more_than_the_rest_are_told_apart_by_their_own_words():
    names = shortened([f"{LONG}_one_{LONG}", f"{LONG}_two_{LONG}", "x" * 50, "short"], 20)
    assert ["one" in names[0], "two" in names[1], names[3]] == [True, True, "short"]


def test_each_factor_keeps_its_share_of_a_cells_label():
    cells = [(f"{LONG}_{side}", f"{load}_{LONG}") for side in ("left", "right") for load in ("low", "high")]
    names = cell_labels(cells, 30)
    assert ["right" in names[2], "low" in names[2], len(set(names))] == [True, True, 4]
    assert max(map(len, names)) <= 30
    assert cell_labels([(), ()]) == ["", ""]


def test_a_term_keeps_its_parameter_and_each_of_its_levels():
    terms = [f"v:load[{LONG}_{load}]:side[{side}_{LONG}]" for load in ("low", "high") for side in ("left", "right")]
    *_, last, plain = term_labels([*terms, "t0[load=high, side=left]"], 30)
    assert [last.startswith("v:load["), "high]" in last, "right" in last] == [True] * 3
    assert max(map(width, last.split("\n"))) <= 30
    assert plain == "t0[load=high, side=left]"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.text("ab …#2速\n\0", max_size=30), max_size=9), st.integers(6, 20))
def test_different_labels_stay_different_and_short(labels, longest):
    names = shortened(labels, longest)
    assert len(set(names)) == len(set(labels)) == len(set(zip(labels, names, strict=True)))
    assert all(width(name) <= longest + len(" #2") for name in names)


def test_the_spaces_and_joiners_of_other_scripts_are_kept():
    assert printable("速さ\u3000重視 می\u200cرود") == "速さ\u3000重視 می\u200cرود"
    assert printable("a\0b\u202ec\uffff") == "a\ufffdb\ufffdc\ufffd"
