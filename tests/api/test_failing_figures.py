"""A figure that fails costs the user nothing else, in the service, the client and the command line."""

import json

import pytest

from cogfit import Client, IncompleteError
from tests.stack import EXAMPLE, Server, cogfit, temporary_home

pytestmark = pytest.mark.slow

# Python runs this as the worker starts. It spoils two figures for as long as a file of that figure's name is beside it.
SPOILER = """
import os, sys
from pathlib import Path

def spoil(name, fault):
    from cogfit_science.tasks.registry import TASKS

    sound = TASKS["fit"].figures[name]
    draw = lambda *given: fault() if Path(__file__).with_name(name).exists() else sound.draw(*given)
    TASKS["fit"].figures[name] = sound._replace(draw=draw)

if "worker" in sys.orig_argv:
    spoil("estimates", lambda: 1 / 0)
    spoil("race", lambda: os._exit(3))
"""


@pytest.fixture(scope="module")
def spoilable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoiler")
    (folder / "sitecustomize.py").write_text(SPOILER)
    with temporary_home() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder))
        with Server(home, workers=1, max_attempts=2) as running:
            patch.undo()
            yield running, folder


@pytest.fixture
def service(spoilable):
    return spoilable[0]


@pytest.fixture
def spoil(spoilable):
    """Spoils the figures named, and mends the others."""

    def only(*names):
        for name in ("estimates", "race"):
            (spoilable[1] / name).unlink(missing_ok=True)
        for name in names:
            (spoilable[1] / name).touch()

    return only


@pytest.mark.parametrize(("name", "cause"), [("estimates", "ZeroDivisionError"), ("race", "crashed (exit code 3)")])
def test_the_report_has_a_note_until_the_figure_can_be_drawn(service, spoil, name, cause):
    spoil(name)
    with service.api() as api:
        job = api.fit(api.dataset())
        provenance = api.get(job["links"]["provenance"]).json()
        report, figure = (api.get(job["links"][part]) for part in ("report", f"figures/{name}"))
        assert (report.status_code, report.headers["cache-control"]) == (200, "no-store")
        assert report.text.count("<img") == len(job["figures"]) - 1
        assert f"“{name}” could not be drawn" in report.text
        assert cause in report.text
        assert figure.status_code == 500
        assert name in figure.json()["detail"]
        assert cause in figure.json()["detail"]
        assert (api.job(job)["state"], api.job(job)["error"]) == ("succeeded", None)
        assert api.get(job["links"]["provenance"]).json() == provenance

        spoil()
        assert api.get(job["links"][f"figures/{name}"]).status_code == 200
        report = api.get(job["links"]["report"])
        assert report.text.count("<img") == len(job["figures"])
        assert "max-age" in report.headers["cache-control"]


def test_the_client_saves_the_draws_and_all_else_and_names_the_figure(service, spoil, tmp_path):
    with Client(service.url, service.key) as client:
        spoil()
        client.fit(EXAMPLE, progress=False).save(tmp_path)
        spoil("estimates")
        job = client.fit(EXAMPLE, method={"name": "bayes", "chains": 2, "draws": 50, "retries": 0}, progress=False)
        with pytest.raises(IncompleteError, match=r"estimates\.svg was not written.*ZeroDivisionError"):
            job.save(tmp_path)
        assert (tmp_path / "draws.nc").read_bytes() == job.file("draws.nc")
    assert {path.stem for path in tmp_path.glob("*.svg")} == set(job.figures) - {"estimates"}
    assert {path.stem for path in tmp_path.glob("*.csv")} >= set(job.tables)
    assert job.id in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "provenance.json").read_text())["job"] == job.id


def test_fit_prints_and_writes_all_else_and_names_each_figure(service, spoil, tmp_path):
    spoil("estimates", "race")
    done = cogfit(service.home, "fit", EXAMPLE, "--out", tmp_path)
    assert done.returncode == 1
    assert done.stdout == (tmp_path / "estimates.csv").read_text()
    assert "estimates.svg was not written" in done.stderr
    assert "race.svg was not written" in done.stderr
    assert (tmp_path / "report.html").read_text().count("could not be drawn") == 2
    assert {"provenance.json", "quantiles.svg"} <= {path.name for path in tmp_path.iterdir()}
