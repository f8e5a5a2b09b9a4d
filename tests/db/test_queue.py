from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cogfit_db import leases, queue, tables, workers
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.units import run_unit

LONG, OVER = timedelta(minutes=5), timedelta(seconds=-1)
LOST = {"detail": "lost"}
OLD, NEW = {"code_sha256": "old"}, {"code_sha256": "new"}


@pytest.fixture
def do(engine):
    """Calls a queue function in a transaction of its own."""

    def call(function, *arguments):
        with engine.begin() as connection:
            return function(connection, *arguments)

    return call


@pytest.fixture
def job(do):
    return lambda job_id: do(lambda connection: connection.execute(tables.jobs.select().filter_by(id=job_id)).one())


def test_a_job_goes_through_rounds_of_units_to_its_end(do, new_job, job):
    new_job("a", [b"0", b"1"])
    assert job("a").state == "queued"
    first, second = do(leases.claim, "w1", {}, LONG), do(leases.claim, "w2", {}, LONG)
    assert job("a").state == "running"
    do(queue.finish_run, second, b"one")
    assert do(leases.claim, "w2", {}, LONG) is None
    do(queue.finish_run, first, b"zero")

    for outputs, more in (([b"zero", b"one"], [b"2"]), ([b"two"], [])):
        combine = do(leases.claim, "w1", {}, LONG)
        stored = [do(queue.output, combine, position) for position in range(do(queue.count_outputs, combine))]
        assert (combine.kind, stored) == ("combine", outputs)
        do(lambda c, lease, more: queue.advance(c, queue.finish(c, lease), more), combine, more)
        if more:
            do(queue.finish_run, do(leases.claim, "w1", {}, LONG), b"two")
    assert (job("a").state, job("a").units_done, job("a").units_total) == ("succeeded", 3, 3)


def test_only_the_sole_unit_of_a_round_is_given_what_the_combining_needs(do, new_job, job):
    def advance(connection, lease, finish, *step):
        queue.advance(connection, finish(connection, lease), *step)

    new_job("a", [b"0", b"1"])
    for _ in range(2):
        lease = do(leases.claim, "w", {}, LONG)
        assert lease.carried is None
        do(queue.finish_run, lease, b"")
    do(advance, do(leases.claim, "w", {}, LONG), queue.finish, [b"2"], None, b"state")
    for carried, more in ((b"state", [b"3"]), (b"", [])):
        lease = do(leases.claim, "w", {}, LONG)
        assert lease.carried == carried
        do(advance, lease, queue.finish_round, more)
        assert do(queue.finish_round, lease) is None
    assert (job("a").state, job("a").units_done, job("a").units_total) == ("succeeded", 4, 4)
    assert do(leases.claim, "w", {}, LONG) is None


def test_racing_workers_run_each_unit_once_and_combine_once(do, new_job):
    for name in "ab":
        new_job(name, [b"%d" % i for i in range(40)])

    def drain(worker):
        done = []
        while lease := do(leases.claim, worker, {}, LONG):
            done.append((lease.job_id, lease.input or b"combine"))
            assert lease.kind == "combine" or do(queue.finish_run, lease, b"")
        return done

    with ThreadPoolExecutor(6) as pool:
        done = [unit for units in pool.map(drain, "uvwxyz") for unit in units]
    assert sorted(done) == sorted(
        (name, unit) for name in "ab" for unit in [b"combine", *(b"%d" % i for i in range(40))]
    )


def test_a_worker_that_lost_its_lease_cannot_store_or_renew(do, new_job, job):
    new_job("a", [b"0"])
    stale = do(leases.claim, "w", {}, OVER)
    do(leases.sweep, 3, LOST)
    fresh = do(leases.claim, "w", {}, LONG)
    do(leases.renew, stale, OVER)
    do(leases.sweep, 3, LOST)
    do(queue.fail, stale, LOST)
    assert not do(queue.finish_run, stale, b"stale")
    assert do(queue.finish_run, fresh, b"fresh")
    assert not do(queue.finish_run, fresh, b"again")
    assert do(queue.output, fresh, 0) == b"fresh"
    assert (job("a").state, job("a").units_done) == ("running", 1)


def test_a_renewed_lease_survives_the_sweeper(do, new_job):
    new_job("a", [b"0"])
    do(leases.renew, do(leases.claim, "w", {}, OVER), LONG)
    do(leases.sweep, 3, LOST)
    assert do(leases.claim, "other", {}, LONG) is None


def test_attempts_are_capped_but_handing_back_is_free(do, new_job, job):
    new_job("a", [b"0"])
    for attempt in (1, 2, 3):
        do(leases.claim, "host/1", {}, LONG)
        do(leases.hand_back, "host/")
        assert do(leases.claim, "w", {}, OVER).attempt == attempt
        do(leases.sweep, 3, LOST)
    assert (job("a").state, job("a").error) == ("failed", LOST)
    assert do(leases.claim, "w", {}, LONG) is None


def test_only_one_sweeps_at_a_time(engine, do):
    with engine.begin() as connection:
        assert leases.sweep(connection, 3, LOST)
        assert not do(leases.sweep, 3, LOST)


def test_cancelling_voids_leases_and_is_final(do, new_job, job):
    new_job("a", [b"0", b"1"])
    lease = do(leases.claim, "w", {}, LONG)
    do(queue.end, "a", "cancelled")
    assert not do(queue.finish_run, lease, b"")
    assert do(leases.claim, "w", {}, LONG) is None
    do(queue.end, "a", "succeeded")
    assert job("a").state == "cancelled"


def test_a_new_job_takes_turns_with_a_long_one(do, new_job):
    new_job("long", [b""] * 50)
    for _ in range(20):
        do(leases.claim, "w", {}, LONG)
    new_job("short", [b""] * 2)
    assert [do(leases.claim, "w", {}, LONG).job_id for _ in range(5)] == ["long", "long", "short", "long", "short"]


def test_a_stream_of_small_jobs_does_not_starve_a_larger_one(do, new_job):
    new_job("larger", [b""] * 3)
    claimed = []
    for number in range(12):
        new_job(f"small {number}", [b""])
        claimed.append(do(leases.claim, "w", {}, LONG).job_id)
    assert claimed.count("larger") == 3


def test_an_error_in_a_unit_fails_the_job_without_a_second_attempt(engine, do, new_job, job):
    new_job("a", [b"not a unit", b""], {"task": "fit", "data": "", "model": {"name": "actr_lba"}})
    service = Service(Settings(database_url=engine.url.render_as_string(), broker_url="redis://"))
    run_unit(service, do(leases.claim, "w", {}, LONG))
    service.engine.dispose()
    assert job("a").state == "failed"
    assert "BadZipFile" in job("a").error["detail"]
    assert do(leases.claim, "w", {}, LONG) is None


def wait_on(connection, child, *parents):
    first = connection.execute(tables.jobs.select().filter_by(id=parents[0])).one()._asdict()
    kept = ("project_id", "key_id", "task", "spec", "submitted_spec", "versions")
    connection.execute(tables.jobs.insert().values(id=child, **{name: first[name] for name in kept}))
    connection.execute(tables.job_inputs.insert(), [{"job_id": child, "field": p, "parent_id": p} for p in parents])
    return queue.await_parents(connection, child)


def test_parents_that_end_together_release_each_child_once(do, new_job, job):
    parents = [new_job(name, [b""]) for name in "abcd"]
    assert not any(do(wait_on, child, *parents) for child in "xyz")
    do(queue.end, "a", "succeeded")
    assert job("x").state == "waiting"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: do(queue.end, name, "succeeded"), "bcd"))
    claimed = iter(lambda: do(leases.claim, "w", {}, LONG), None)
    assert [(lease.job_id, lease.kind) for lease in claimed] == [(child, "prepare") for child in "xyz"]
    assert do(wait_on, "late", *parents)


def test_a_figure_that_cannot_be_drawn_spares_its_job_and_can_be_asked_for_again(do, new_job, job):
    new_job("a", [])
    assert [do(queue.request_figure, "a", 0, b"x.svg") for _ in range(2)] == [True, False]
    do(queue.fail, do(leases.claim, "w", {}, LONG), LOST)
    assert do(queue.figure_units, "a") == {0: (0, "dropped", LOST)}
    assert do(queue.request_figure, "a", 0, b"x.svg")
    for _ in range(2):
        assert do(leases.claim, "w", {}, OVER).input == b"x.svg"
        do(leases.sweep, 2, swept := {"detail": "swept"})
    assert do(queue.figure_units, "a") == {0: (0, "dropped", swept)}
    assert (job("a").state, job("a").error) == ("succeeded", None)


def test_a_project_with_many_jobs_does_not_hold_up_another(do, new_job):
    for number in range(30):
        new_job(f"busy {number}", [b""])
    new_job("other", [b""], project="other")
    assert "other" in [do(leases.claim, "w", {}, LONG).job_id for _ in range(2)]


def test_beside_a_long_unit_a_worker_takes_only_other_jobs_brief_ones(do, new_job):
    new_job("busy", [b""])
    new_job("mixed", [b"long", b"brief"], long={0})
    busy = do(leases.claim, "w", {}, LONG)
    assert do(leases.claim, "w", {}, LONG, leases.Beside([busy.project_id])) is None
    beside = leases.Beside([busy.project_id], overtaken_job="busy")
    assert do(leases.claim, "w", {}, LONG, beside).input == b"brief"
    assert do(leases.claim, "w", {}, LONG, beside) is None


@pytest.mark.parametrize(("is_crowded", "expected"), [(False, 3), (True, 1)])
def test_a_busy_worker_takes_even_long_units_of_a_project_that_has_fewer_running(do, new_job, is_crowded, expected):
    new_job("busy", [b""] * 9)
    busy, *_ = [do(leases.claim, "w", {}, LONG) for _ in range(3)]
    new_job("other", [b""] * 9, project="other", long=range(9))
    beside = leases.Beside([busy.project_id], is_crowded)
    claimed = iter(lambda: do(leases.claim, "w", {}, LONG, beside), None)
    assert [lease.job_id for lease in claimed] == ["other"] * expected


def test_each_version_keeps_its_jobs_for_as_long_as_it_has_a_worker(do, new_job, job):
    new_job("old", [b"0"], versions=OLD)
    new_job("new", [b"0"], versions=NEW)
    for code in ("old", "new"):
        do(workers.beat, code, code, LONG)
    assert do(leases.adopt_stranded, "new") == do(leases.adopt_stranded, "old") == []
    for kind in ("run", "combine"):
        for name, versions in (("new", NEW), ("old", OLD)):
            lease = do(leases.claim, name, versions, LONG)
            assert (lease.job_id, lease.kind) == (name, kind)
            assert do(leases.claim, name, versions, LONG) is None
            if kind == "run":
                assert do(queue.finish_run, lease, b"")
                assert do(leases.claim, "third", {"code_sha256": "third"}, LONG) is None


@pytest.mark.parametrize("planner", [OLD, {}], ids=["other code", "unrecorded code"])
def test_a_job_that_no_worker_can_read_is_planned_again_once(do, new_job, job, planner):
    new_job("a", [b"0", b"1", b"2"], versions=planner)
    do(workers.beat, "w", queue.code_of(planner), OVER)
    do(queue.finish_run, do(leases.claim, "w", planner, LONG), b"")
    stale = do(leases.claim, "w", planner, LONG)
    assert do(leases.adopt_stranded, queue.code_of(planner)) == []  # A restart of the same code loses no work.
    assert [do(leases.adopt_stranded, "new") for _ in range(2)] == [["a"], []]
    assert do(leases.is_void, stale)
    assert not do(queue.finish_run, stale, b"")
    assert (job("a").state, job("a").units_done, job("a").units_total) == ("running", 0, 0)
    assert [lease.kind for lease in iter(lambda: do(leases.claim, "n", NEW, LONG), None)] == ["prepare"]


def test_the_database_refuses_a_claim_that_ignores_the_code(do, new_job):
    new_job("a", [b"0"], versions=NEW)
    with pytest.raises(sa.exc.IntegrityError, match="units_run_by_their_code"):
        do(sa.Connection.execute, tables.units.update().values(state="running", versions=OLD))
