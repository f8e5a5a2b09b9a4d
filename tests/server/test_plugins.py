"""A lab's own model, installed as a package beside cogfit."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.stack import ROOT, Server, cogfit, temporary_home

EXAMPLE = ROOT / "examples/wald"
WALD = {"name": "wald"}


def install(folder, *replacements):
    """Installs the example, with some changes to its text, where only processes given the returned path see it."""
    source = shutil.copytree(EXAMPLE, folder / "source", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    for old, new in replacements:
        for file in source.glob("*.*"):
            file.write_text(file.read_text().replace(old, new))
    command = ["uv", "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", folder / "site"]
    subprocess.run([*command, source], check=True)
    return str(folder / "site")


def conformance(site):
    command = [sys.executable, "-m", "cogfit_jobs.conformance", "wald"]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": site}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wald"))


@pytest.fixture(scope="module")
def api(site):
    with pytest.MonkeyPatch.context() as patch, temporary_home() as home:
        patch.setenv("PYTHONPATH", site)
        with Server(home) as server, server.api() as client:
            patch.undo()
            yield client


@pytest.fixture(scope="module")
def data(api):
    """Four people, who are drawn without cogfit and have a drift rate of 3 under one load and 2 under the other."""
    rng, lines = np.random.default_rng(0), ["participant,load,correct,rt"]
    for person in range(4):
        for load, rate in (("low", 3), ("high", 2)):
            rts = 0.25 + rng.wald(1.2 / rate, 1.2**2, 90)
            lines += [f"{person},{load},{rng.random() < 0.85:d},{rt:.3f}" for rt in rts]
    return api.dataset("\n".join(lines).encode())


def test_the_manual_has_the_whole_example_in_under_sixty_lines():
    texts = [file.read_text() for file in EXAMPLE.glob("*.*") if file.is_file()]
    assert len(texts) == 2
    assert all(text in (ROOT / "docs/adding_a_model.md").read_text() for text in texts)
    assert sum(text.count("\n") for text in texts) < 60


@pytest.mark.slow
def test_it_is_fitted_and_compared_and_its_code_is_in_the_provenance(api, data):
    models = WALD, WALD | {"parameters": {"v": {"formula": "~ load"}}}
    plain, by_load = (api.run(seed=1, task="fit", data=data, model=model) for model in models)
    rates = [row for row in api.rows(by_load, "estimates") if row["parameter"] == "v"]
    assert sum(row["lower"] < {"low": 3, "high": 2}[row["load"]] < row["upper"] for row in rates) >= 7
    comparison = api.run(seed=1, task="compare", jobs=[plain["id"], by_load["id"]], folds=2)
    worse, better, *_ = api.rows(comparison, "comparison")
    assert better["label"] == "wald, v ~ load"
    assert min(worse["delta_aic"], -worse["delta_cv_loglik"]) > 20
    versions = api.get(by_load["links"]["provenance"]).json()["workers"][0]["versions"]
    assert (versions["model_wald"], len(versions["model_wald_sha256"])) == ("cogfit-wald 1.0", 64)
    assert api.get(by_load["links"]["report"]).text.count("<img ") == len(by_load["figures"]) > 0


@pytest.mark.slow
def test_it_is_fitted_hierarchically(api, data):
    model, method = WALD | {"parameters": {"v": {"formula": "~ load"}}}, {"chains": 2, "draws": 50, "retries": 0}
    job = api.run(seed=1, task="fit", data=data, model=model, method={"name": "bayes"} | method)
    (effect,) = (row for row in api.rows(job, "population") if row["term"] == "load[low]")
    assert effect["estimate"] == pytest.approx(np.log(3 / 2), abs=0.2)


@pytest.mark.slow
def test_it_is_recovered(api):
    recovery = api.rows(api.run(seed=1, task="recover", model=WALD, participants=10, trials=300), "recovery")
    assert [row["parameter"] for row in recovery] == ["v", "a", "p", "t0"]
    assert np.mean([row["coverage"] for row in recovery]) >= 0.85


@pytest.mark.slow
def test_an_edit_to_it_changes_the_hashes(site, tmp_path):
    command = [
        sys.executable,
        "-c",
        "from cogfit_jobs.provenance import versions; print(*versions().items(), sep='\\n')",
    ]
    before, after = (
        set(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True).splitlines())
        for path in (site, install(tmp_path, ("Drift rate", "Rate")))
    )
    assert sorted(line.split("'")[1] for line in after - before) == ["code_sha256", "model_wald_sha256"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (("2 * np.pi * t**3", "t**3"), "The densities of the responses integrate to 2.49"),
        (("rng.wald(a / v, a**2)", "rng.wald(a / v, a**2 / 2)"), "Simulated trials pull"),
        (("import numpy", "import nothing_there"), "The model 'wald' of cogfit-wald 1.0 does not load"),
    ],
    ids=["constant", "sampler", "import"],
)
def test_the_suite_names_a_fault(fault, message, tmp_path):
    done = conformance(install(tmp_path, fault))
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.slow
def test_a_name_that_is_taken_stops_the_service(tmp_path, home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", install(tmp_path, ('name="wald"', 'name="lba"'), ("\nwald =", "\nlba =")))
    done = cogfit(home, "fit", ROOT / "examples/retrieval.csv")
    assert done.returncode
    assert "cogfit-wald 1.0 has a model 'lba', and that name is taken." in done.stderr


@pytest.mark.slow
def test_it_passes_the_checks_of_its_likelihood_and_runs_every_task(site):
    """Plain NumPy is slow, so the tasks run with two parameters fixed, and not by `bayes`."""
    program = """
from cogfit_jobs.conformance import every_task, suite
for check in suite.LIKELIHOOD_CHECKS:
    check({"name": "wald"})
model = {"name": "wald", "parameters": {"a": {"fixed": 1}, "p": {"fixed": 0.85}}}
print(*sorted(every_task.run_every_task(model, "map", "response_and_answer").tasks))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": site}, capture_output=True, text=True
    )
    assert {"compare", "effects", "fit", "importance", "recover", "simulate"} <= set(done.stdout.split()), done.stderr
