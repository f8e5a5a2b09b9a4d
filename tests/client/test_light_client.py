"""`cogfit-client`, in a new environment outside the checkout, with none of the service's packages."""

import csv
import io
import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
import typer

from cogfit import optional_server
from cogfit_server import commands
from tests.packages import git_url, run, wheel
from tests.stack import EXAMPLE, ROOT, environment

PLATFORMS = ["aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc", "aarch64-unknown-linux-gnu"]


def installed(folder, source):
    run("uv", "venv", "--python", sys.executable, folder / "env", cwd=folder)
    run("uv", "pip", "install", "--compile-bytecode", "--python", folder / "env", source, cwd=folder)
    return folder / "env"


def call(env, program, *arguments, **settings):
    command, variables = [env / "bin" / program, *arguments], environment(os.devnull, **settings) | {"PYTHONPATH": ""}
    return subprocess.run(command, env=variables, cwd=env.parent, capture_output=True, text=True)


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return installed(folder, wheel(folder, "client"))


@pytest.fixture
def from_git(tmp_path):
    return installed(tmp_path, f"{git_url(tmp_path)}#subdirectory=client")


@pytest.fixture
def service(server):
    return {"url": server.url, "api_key": server.key}


def test_it_is_the_same_client_as_the_whole_of_cogfit_holds(tmp_path):
    light, whole = (tomllib.loads((ROOT / part / "pyproject.toml").read_text())["project"] for part in ("client", "."))
    for field in ("version", "requires-python", "scripts", "license"):
        assert light[field] == whole[field]
    lower_bounds = {line.partition(",")[0] for line in light["dependencies"] + light["optional-dependencies"]["pandas"]}
    assert lower_bounds <= set(whole["dependencies"])
    assert (ROOT / "client/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    with zipfile.ZipFile(wheel(tmp_path / "light", "client")) as part, zipfile.ZipFile(wheel(tmp_path)) as everything:
        code = {name: part.read(name) for name in part.namelist() if ".dist-info/" not in name}
        assert code == {name: everything.read(name) for name in everything.namelist() if name.startswith("cogfit/")}


def test_it_knows_the_names_of_the_servers_commands():
    commands.add_to(app := typer.Typer())
    assert set(typer.main.get_command(app).commands) == set(optional_server.COMMANDS)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_it_is_small_and_fits_real_data(source, request, service, shared):
    env = request.getfixturevalue(source)
    assert sum(512 * path.lstat().st_blocks for path in env.rglob("*")) < 30e6
    trials = shared / "data/trials/bcogsci_recall_complete.csv"
    done = call(env, "cogfit", "fit", trials, "--out", "results", **service)
    assert done.returncode == 0, done.stderr
    assert len({row["participant"] for row in csv.DictReader(io.StringIO(done.stdout))}) == 20
    assert (env.parent / "results/estimates.csv").read_text() == done.stdout
    assert "image/svg+xml" in (env.parent / "results/report.html").read_text()


@pytest.mark.slow
def test_every_module_imports_with_the_clients_own_dependencies(from_wheel):
    modules = [f"cogfit.{path.stem}" for path in (ROOT / "client/cogfit").glob("[a-z]*.py")]
    done = call(from_wheel, "python", "-c", f"import {', '.join(modules)}")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_rows_need_no_pandas_and_a_dataframe_says_what_to_install(from_wheel, service):
    script = f"""
from cogfit import Client, UsageError
client = Client()
job = client.fit({str(EXAMPLE)!r}, by=["session"])
print(len(job.rows()), job.rows("fits")[0]["participant"])
for fetch in job.table, client.estimates:
    try:
        fetch()
    except UsageError as error:
        print(error)
"""
    done = call(from_wheel, "python", "-c", script, **service)
    assert done.returncode == 0, done.stderr
    rows, table, estimates = done.stdout.splitlines()
    assert rows == "96 p01"
    assert "`pip install pandas pyarrow`" in table
    assert "`pip install pandas`" in estimates


@pytest.mark.slow
@pytest.mark.parametrize("platform", PLATFORMS)
def test_its_dependencies_have_wheels_for_every_platform(platform, tmp_path):
    options = ["--python-platform", platform, "--python-version", "3.15", "--only-binary", ":all:"]
    assert "httpx==" in run("uv", "pip", "compile", ROOT / "client/pyproject.toml", *options, cwd=tmp_path).stdout
