"""Matching the ids of two tables."""

from cogfit_science.people import ids


def test_ids_that_only_share_a_number_are_different_people():
    assert ids.match(["control01", "control02"], ["patient01", "patient02"]).tolist() == [-1, -1]
    assert ids.match(["1", "01"], ["01", "1"]).tolist() == [1, 0]
    assert ids.match(["1", "2"], ["A_1", "B_1", "B_2"]).tolist() == [-1, -1]
