"""What can go wrong only where processes are spawned. Tests marked `also_spawned` hold for both ways."""

import pytest

from cogfit_jobs.in_process import run_job
from tests.stack import EXAMPLE, alive
from tests.support.deployment import until, working_children

pytestmark = pytest.mark.slow

BRIEF = {"seed": 1, "method": {"starts": 1, "intervals": False}, "checks": {"skip": True}}


@pytest.mark.alone
def test_a_spawned_worker_is_warm_and_single_threaded_and_stops_when_its_code_is_replaced(
    parts, api, tmp_path, monkeypatch
):
    parts.stop("worker")
    monkeypatch.setitem(parts.environment, "PYTHONPATH", str(tmp_path))
    # Loading takes longer than this limit, so a fit succeeds only if that is done first, and off the clock.
    parts.start(name := "worker-spawned", "--workers=1", start_method="spawn", max_unit_seconds=0.6)
    until(parts.count_workers)
    (pool_process,), dataset = parts.pool(name), api.dataset()

    def kill_subprocess():
        (subprocess,) = working_children(pool_process)
        limits = {name: value for name, value in subprocess.environ().items() if name.endswith("_THREADS")}
        assert limits["VECLIB_MAXIMUM_THREADS"] == limits["OPENBLAS_NUM_THREADS"] == "1"
        subprocess.kill()
        until(lambda: not alive([subprocess]))

    kill_subprocess()
    expected = run_job("fit", data=EXAMPLE.read_bytes(), model={"name": "actr_lba"}, **BRIEF).rows("estimates")
    assert api.rows(api.fit(dataset, **BRIEF), "estimates") == expected

    (upgrade := tmp_path / "scipy-99.dist-info").mkdir()
    (upgrade / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 99\n")
    kill_subprocess()
    job = api.submit(dataset, **BRIEF).json()
    assert parts.running.pop(name).wait(60) == 0
    assert "has been replaced since this worker started" in parts.log(name)
    assert api.job(job)["progress"]["done"] == 0
    upgrade.rename(tmp_path / "undone")
    parts.start("worker")
    assert api.rows(api.succeeded(job), "estimates") == expected
