"""How a worker shares its core. tests/api/test_fairness.py has the same with real processes."""

from types import SimpleNamespace

from cogfit_worker import sharing


def unit(project, seconds):
    return SimpleNamespace(lease=SimpleNamespace(project_id=project), seconds=seconds, is_paused=False)


def test_a_long_unit_yields_to_a_newcomer_until_the_two_are_even(monkeypatch):
    monkeypatch.setattr(sharing, "time", clock := SimpleNamespace(now=0, monotonic=lambda: clock.now))
    shares, hog, newcomer = sharing.Shares(), unit("hog", 100), unit("new", 0)
    clock.now = 100
    shares.charge([hog])
    assert [shares.must_yield(each, [hog, newcomer]) for each in (hog, newcomer)] == [True, False]

    hog.is_paused = True
    for seconds, is_still_owed in ((3, True), (3.5, False)):  # They are even after 5 ln 2 = 3.47 s.
        clock.now, newcomer.seconds = 100 + seconds, seconds
        shares.charge([hog, newcomer])
        assert [shares.must_yield(each, [hog, newcomer]) for each in (hog, newcomer)] == [is_still_owed, False]
