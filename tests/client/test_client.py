import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

from cogfit import Client, CogfitError, IncompleteError, UsageError
from cogfit.errors import from_problem
from tests.stack import EXAMPLE
from tests.support.cohorts import study
from tests.support.loads import many_trials

QUICK = {"method": {"intervals": False}, "seed": 1, "progress": False}


@pytest.fixture
def client(api, server):
    with Client(server.url, api.key) as connected:
        yield connected


def test_importing_it_loads_no_server_and_no_numerics():
    code = "import sys; from cogfit import Client; print(*sys.modules)"
    loaded = {name.split(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()}
    assert not loaded & {"numpy", "pandas", "pyarrow", "fastapi", "sqlalchemy", "celery", "cogfit_science"}


def test_a_path_a_dataframe_and_a_folder_give_the_same_estimates(client, tmp_path):
    trials = pd.read_csv(EXAMPLE)
    for name, person in trials.groupby("participant"):
        person.drop(columns="participant").to_excel(tmp_path / f"{name}.xlsx", index=False)
    timed = trials.assign(rt=pd.to_timedelta((1000 * trials.rt).round(), "ms")).set_index("participant")
    first, *others = (client.fit(data, **QUICK).table() for data in (str(EXAMPLE), trials, timed, tmp_path))
    assert first.estimate.notna().sum() == 4 * 12
    for other in others:
        pd.testing.assert_frame_equal(first, other)
    assert len(list(client.datasets())) == 4
    assert len(client.estimates(parameter="speed", participant="p01")) == 4


def test_jobs_chain_and_give_figures_and_files(client, tmp_path):
    people = client.submit({"task": "simulate", "model": {"name": "lnr"}, "participants": 4})
    fit = client.fit(people.source("trials"), "lnr", method="ml", progress=False)
    ranking = client.run({"task": "importance", "job": fit, "runs": 5}, progress=False)
    assert set(ranking.table().parameter) == {"m", "s", "t0"}
    assert ranking.figure("importance")._repr_svg_().rstrip().endswith("</svg>")
    ranking.figure("importance", "png").save(tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert [parent["job"] for parent in ranking.provenance()["parents"]] == [people.id, fit.id]
    assert ranking.rerun().wait(progress=False).json["rerun"]["identical"]
    assert [job.id for job in client.jobs()][1:] == [ranking.id, fit.id, people.id]


def test_saving_replaces_earlier_results_but_never_the_users_file(client, tmp_path, capsys):
    job = client.run({"task": "simulate", "model": {"name": "lnr"}, "participants": 2}, progress=False)
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(UsageError, match="would be overwritten"):
        job.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    for _ in range(2):
        job.save(tmp_path / "out")
    assert len(pd.read_csv(tmp_path / "out/trials.csv")) == 160
    assert "earlier job" not in capsys.readouterr().err

    spec = {"task": "effects", "data": EXAMPLE, "outcomes": ["rt"], "formula": "~ session"}
    client.run(spec, progress=False).save(tmp_path / "out")
    assert "from an earlier job, and not this one: trials.csv, values.csv." in capsys.readouterr().err
    assert len(pd.read_csv(tmp_path / "out/trials.csv")) == 160


def test_errors_carry_the_servers_message_and_leave_no_upload(client):
    with pytest.raises(UsageError, match="Did you mean 'session'") as refusal:
        client.fit(EXAMPLE, by=["sesion"])
    assert refusal.value.problem["pointer"] == "/by/0"
    assert list(client.datasets()) == []
    with pytest.raises(UsageError, match="not the URL"):
        Client("localhost:8000", "key")


def test_waiting_can_time_out_and_a_job_can_be_cancelled(client, tmp_path):
    (tmp_path / "a.csv").write_bytes(study(1, 50_000, seed=1))
    job = client.submit(
        {"task": "fit", "data": tmp_path / "a.csv", "model": {"name": "lba"}, "method": {"starts": 999}}
    )
    with pytest.raises(TimeoutError):
        job.wait(progress=False, timeout=0.1)
    with pytest.raises(CogfitError, match="cancelled"):
        job.cancel().wait(progress=False)


def test_a_large_file_is_sent_once(client, tmp_path):
    (path := tmp_path / "trials.csv").write_bytes(many_trials(2, 10_000))
    sent = []
    client.connection.http.event_hooks["request"] = [
        lambda request: sent.append(int(request.headers["content-length"]))
    ]
    first, second = client.upload(path), client.upload(path)
    assert sum(sent) < 1.1 * path.stat().st_size
    assert first.id != second.id
    assert (first.columns, first.json["name"]) == (second.columns, second.json["name"])


def test_a_folders_recordings_and_broken_links_are_not_sent(client, tmp_path):
    (tmp_path / "trials.csv").write_bytes(EXAMPLE.read_bytes())
    (tmp_path / "annexed.csv").symlink_to(tmp_path / "absent")
    for name in ("bold.nii.gz", "T1w.nii", "task.EDF", "face.mp4"):
        (tmp_path / name).write_bytes(bytes(100_000))
    assert client.upload(tmp_path).json["size"] < EXAMPLE.stat().st_size + 1000


def test_jobs_are_labelled_found_and_pruned(client):
    dataset = client.upload(EXAMPLE)
    job = client.fit(dataset, labels={"study": "a", "draft": ""}, **QUICK).label({"study": "b", "draft": None})
    assert job.labels == {"study": "b"}
    filters = {"task": "fit", "dataset": dataset, "since": date(2000, 1, 1), "until": datetime.now(UTC)}
    assert [each.id for each in client.jobs(labels={"study": "b"}, **filters)] == [job.id]
    assert list(client.jobs(labels={"draft": None})) == []
    assert client.prune("1h") == {"jobs": 0, "datasets": 0}
    with pytest.raises(UsageError, match="such as 90d"):
        client.prune("3m")
    assert client.prune(timedelta()) == {"jobs": 1, "datasets": 1}
    assert client.usage()["bytes"] == 0


def test_a_dry_run_gives_the_plan_and_leaves_nothing(client):
    spec = {"task": "fit", "data": EXAMPLE, "model": {"name": "lnr"}, "method": {"intervals": False}, "seed": 1}
    plan = client.dry_run(spec)
    assert [*client.jobs(), *client.datasets()] == []
    job = client.submit(spec)
    assert plan["spec"] | {"data": job.spec["data"]} == job.spec
    assert plan["reading"] == job.reading
    assert plan["seconds"] > 0
    with pytest.raises(UsageError, match="no column"):
        client.dry_run(spec | {"by": ["absent"]})
    assert len(list(client.datasets())) == 1


def test_saving_goes_on_past_a_figure_that_the_service_cannot_draw(client, tmp_path):
    """tests/api/test_failing_figures.py spoils real figures, which takes a service of its own."""

    def refuse_figures(request):
        if "/figures/" in request.url.path:
            raise from_problem({"status": 500, "detail": "It is spoilt."})

    job = client.run({"task": "effects", "data": EXAMPLE, "outcomes": ["rt"], "formula": "~ session"}, progress=False)
    job.save(tmp_path)
    client.connection.http.event_hooks["request"] = [refuse_figures]
    (tmp_path / "effects.csv").unlink()
    with pytest.raises(IncompleteError, match=r"means\.svg was not written\. It is spoilt"):
        job.save(tmp_path)
    assert list(tmp_path.glob("*.svg")) == []
    assert list(pd.read_csv(tmp_path / "effects.csv").term) == [row["term"] for row in job.rows()]
