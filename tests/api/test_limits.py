"""What grows with the data is done in the API's subprocesses, under limits. benchmarks/isolation.py has the times."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager

import pandas as pd
import pyreadstat
import pytest
import sqlalchemy as sa

from cogfit_db.engine import reading
from cogfit_jobs.processes import FORKS
from tests.stack import Server, alive, descendants, eventually, send, slow_but, temporary_home
from tests.support import loads
from tests.support.deployment import working_children

QUICK = {"method": {"starts": 1, "intervals": False}}
SMALL = b"id,rt,correct\n1,0.5,1\n"


def api_process(server):
    return descendants(server.process, "public-api")[0]


def api_subprocesses(server):
    (parent,) = api_process(server).children() if FORKS else [api_process(server)]
    return working_children(parent)


@contextmanager
def locked(server, table):
    """Holds up whatever writes to a table, and gives a function that counts those who wait."""
    waiting = sa.text("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE :start")
    with server.engine.begin() as connection, reading(server.engine) as watching:
        connection.exec_driver_sql(f"LOCK {table} IN EXCLUSIVE MODE")
        yield lambda: watching.scalar(waiting, {"start": f"INSERT INTO {table} %"})


@pytest.mark.parametrize("format", slow_but(loads.EXPANDING, "parquet"))
def test_a_small_file_that_expands_hugely_is_refused(server, api, format):
    content = loads.EXPANDING[format]()
    assert len(content) < 300_000
    with server.new_project() as other, loads.watched(api_process(server), other) as strain:
        response = api.upload(content)
    assert (response.status_code, response.json()["pointer"]) == (422, "/file")
    assert "expands to over" in response.json()["detail"]
    assert strain.growth < 30
    assert strain.growth_in_all < 800
    assert api.get("/v1/usage").json()["bytes"] == 0
    assert api.upload(SMALL).status_code == 201


@pytest.mark.slow
def test_a_projects_submits_take_turns_and_hold_up_no_other(server, api):
    spec = {"task": "fit", "data": api.dataset(), "model": {"name": "lnr"}}
    with server.new_project() as other, ThreadPoolExecutor(48) as pool:
        theirs = spec | {"data": other.dataset()}
        with locked(server, "requests") as waiting:
            mine = spec | {"select": {"where": {"participant": ["p01"]}}} | QUICK
            replies = [
                pool.submit(api.post, "/v1/jobs", json=mine, headers={"Idempotency-Key": str(k)}) for k in range(48)
            ]
            eventually(lambda: waiting() == 2)
            assert other.get("/v1/jobs", timeout=10).status_code == 200
            assert other.post("/v1/jobs", json=theirs | QUICK, timeout=30).status_code == 202
            assert waiting() == 2
        assert {reply.result().status_code for reply in replies} == {202}


@pytest.mark.slow
def test_large_plans_and_stalled_downloads_leave_the_api_small(server, api):
    dataset = api.dataset(loads.many_trials(100, 5000))
    effects = {"task": "effects", "data": dataset, "outcomes": ["rt"], "formula": "~ condition"}
    with server.new_project() as other, loads.watched(api_process(server), other) as strain, ExitStack() as stack:
        assert api.post("/v1/jobs?dry_run=true", json=effects).status_code == 200
        job = api.submit(dataset, **QUICK).json()
        api.post(job["links"]["self"] + "/cancel")
        for _ in range(8):
            stack.enter_context(loads.stalled_download(api, job["links"]["trials"] + "?format=csv"))
        assert api.get(job["links"]["trials"], params={"format": "csv"}).text.count("\n") == 500_001
    assert strain.growth < 30


@pytest.mark.slow
def test_a_download_of_several_parts_is_whole(server, api):
    content = loads.many_trials(200, 5000)
    assert len(content) > 16 << 20
    dataset = api.dataset(content)
    response = api.get(f"/v1/datasets/{dataset}/content")
    assert (response.content, response.headers["content-length"]) == (content, str(len(content)))
    with server.holding_jobs():
        job = api.submit(dataset, **QUICK).json()
        api.post(job["links"]["self"] + "/cancel")
    rows = api.get(job["links"]["trials"], params={"format": "csv"}).text.splitlines()[1:]
    assert [int(row.partition(",")[0]) for row in rows] == list(range(2, 1_000_002))


@pytest.mark.also_spawned
@pytest.mark.parametrize(
    ("number", "status", "cause"), [(signal.SIGKILL, 503, "was killed"), (signal.SIGSEGV, 500, "Segmentation fault")]
)
def test_the_death_of_a_subprocess_costs_one_request(server, api, number, status, cause):
    with ThreadPoolExecutor(1) as pool, locked(server, "dataset_chunks") as waiting:
        reply = pool.submit(api.upload, SMALL)
        eventually(waiting)
        for subprocess in api_subprocesses(server):
            send(number, subprocess, server.process)
        assert (reply.result().status_code, cause in reply.result().json()["detail"]) == (status, True)
    assert api.upload(SMALL).status_code == 201
    assert len(api.get("/v1/datasets").json()["items"]) == 1


def test_a_subprocess_that_freezes_and_dies_as_it_is_handed_a_file_holds_up_nothing(server, api):
    api.dataset(SMALL)
    subprocesses = api_subprocesses(server)
    with ThreadPoolExecutor(1) as pool:
        try:
            for subprocess in subprocesses:
                send(signal.SIGSTOP, subprocess, server.process)
            reply = pool.submit(api.upload, SMALL)
            assert wait([reply], 0.3).not_done
            assert api.get("/v1/jobs", timeout=20).status_code == 200
        finally:
            for subprocess in subprocesses:
                send(signal.SIGKILL, subprocess, server.process)
        assert (reply.result().status_code, reply.result().headers["retry-after"]) == (503, "2")
    assert api.upload(SMALL).status_code == 201


def test_an_spss_file_that_crashes_its_reader_is_refused(api, tmp_path):
    trials = pd.DataFrame({"id": ["p1", "p2"], "rt": [0.5, 0.6], "correct": [1, 0]})
    pyreadstat.write_sav(trials, path := tmp_path / "a.sav", variable_value_labels={"correct": {0: "no", 1: "yes"}})
    content = bytearray(path.read_bytes())
    content[320] = 255  # The labels now belong to a variable that does not exist.
    response = api.upload(bytes(content))
    assert (response.status_code, response.json()["pointer"]) == (422, "/file")
    assert "could not be read, and may be damaged" in response.json()["detail"]
    assert api.upload(path).status_code == 201


@pytest.mark.skipif(not FORKS, reason="there is none")
def test_the_fork_server_is_replaced(server, api):
    api.dataset(SMALL)
    tree = api_process(server).children(recursive=True)
    send(signal.SIGKILL, tree[0], server.process)
    eventually(lambda: not alive(tree))
    assert api.upload(SMALL).status_code == 201


def test_a_page_of_very_long_descriptions_is_cut_short(api):
    names = (f"{k}{'x' * 180}" for k in range(18_000))
    content = f"{','.join(names)}\n{'1,' * 17_999}1\n".encode()
    ids = [api.dataset(content) for _ in range(3)]
    assert [[dataset["id"] for dataset in page] for page in api.pages("/v1/datasets")] == [ids[:0:-1], ids[:1]]


@pytest.mark.slow
def test_the_workers_limits_hold_at_submit():
    limits = {"max_unit_bytes": 450 << 20, "max_unit_seconds": 60}
    with temporary_home() as home, Server(home, workers=1, **limits) as server, server.api() as api:
        history = api.dataset(loads.long_history(2000))
        refusal = api.submit(history, model={"name": "actr_memory", "base_level": "spacing"})
        assert (refusal.status_code, "COGFIT_MAX_UNIT_SECONDS" in refusal.json()["detail"]) == (422, True)

        dataset = api.dataset(loads.many_trials(1000, 1000))
        wide = {"task": "effects", "data": dataset, "outcomes": ["rt"], "formula": "~ condition * factor(trial)"}
        refusal = api.post("/v1/jobs", json=wide | {"select": {"where": {"trial": list(range(1, 101))}}})
        assert refusal.status_code == 422
        assert refusal.json()["detail"].startswith("Planning this job went past the memory limit of 450 MiB")
        assert api.get("/v1/jobs").json()["items"] == []
        api.fit(api.dataset())
