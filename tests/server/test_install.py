"""cogfit as a newcomer gets it: in a new environment outside the checkout, as an ordinary user."""

import csv
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from cogfit_server import install
from cogfit_server.home import make_passable, shared_folder
from tests.packages import git_url, run, wheel
from tests.stack import EXAMPLE, ROOT, cogfit, environment, in_namespaces

# In a user namespace, root becomes nobody and loses its privileges, but keeps the files that it made.
ORDINARY = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []


def test_the_wheel_holds_every_file_of_the_packages_and_the_licence(tmp_path):
    folders = [ROOT / name for name in ("api", "client", "db", "services", "worker")]
    paths = [(top, path) for top in folders for path in top.glob("cogfit*/**/*")]
    files = [(top, path) for top, path in paths if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(wheel(tmp_path)) as built:
        assert {str(path.relative_to(top)) for top, path in files} <= set(built.namelist())
        assert any(name.endswith("/LICENSE") for name in built.namelist())


@pytest.mark.slow
def test_an_install_from_git_has_the_wheels_files(tmp_path):
    def installed(name, source):
        run("uv", "pip", "install", "--no-deps", "--python", sys.executable, "--target", name, source, cwd=tmp_path)
        files = [path for path in (tmp_path / name).rglob("*") if path.is_file() and path.suffix != ".pyc"]
        of_the_source = ("RECORD", "direct_url.json", "uv_cache.json", "uv_build.json")
        return {
            path.relative_to(tmp_path / name): path.read_bytes() for path in files if path.name not in of_the_source
        }

    from_git = installed("from_git", git_url(tmp_path))
    assert Path("bin/cogfit") in from_git
    assert from_git == installed("from_wheel", wheel(tmp_path))


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_first_start_without_a_network_says_so_and_leaves_no_stack(home):
    make_passable(shared_folder())
    result = cogfit(home, "fit", EXAMPLE, prefix=in_namespaces(f"mount -t tmpfs tmpfs {shared_folder()}", "--net"))
    assert result.returncode == 1
    assert "Could not download Postgres and Redis" in result.stderr
    assert sorted(path.name for path in home.iterdir()) == ["stack.lock", "stack.log"]


@pytest.mark.slow
def test_a_first_start_fits_real_data(shared, home, tmp_path):
    if ORDINARY and subprocess.run([*ORDINARY, "true"], capture_output=True).returncode:
        pytest.skip("root needs user namespaces to become an ordinary user")
    run("uv", "venv", "--python", sys.executable, tmp_path / "env", cwd=tmp_path)
    run("uv", "pip", "install", "--python", tmp_path / "env", wheel(tmp_path), cwd=tmp_path)
    settings = dict.fromkeys(("COGFIT_HOME", "PYTHONPATH", "XDG_DATA_HOME", "XDG_CACHE_HOME"), "") | {"HOME": str(home)}
    fit = [tmp_path / "env/bin/cogfit", "fit", shared / "data/trials/bcogsci_recall_complete.csv", "--out", "results"]
    done = run(*ORDINARY, *fit, env=environment(home) | settings, cwd=tmp_path)
    assert "downloading Postgres and Redis" in done.stderr
    assert (home / ".local/share/cogfit/home/postgres/PG_VERSION").exists()
    assert len({row["participant"] for row in csv.DictReader(io.StringIO(done.stdout))}) == 20
    assert "image/svg+xml" in (tmp_path / "results/report.html").read_text()


@pytest.mark.slow
def test_the_servers_are_fetched_and_run(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "shared_folder", lambda: tmp_path)
    install.ensure_servers(print)
    assert f" {install.POSTGRES_MAJOR}." in run(tmp_path / "servers-18/bin/pg_restore", "--version").stdout


@pytest.mark.slow
@pytest.mark.parametrize("pins", [[], ["--constraints", ROOT / "requirements.txt"]], ids=["latest", "pinned"])
def test_the_dependencies_have_wheels_for_apple_silicon(pins, tmp_path):
    options = ["--python-platform", "aarch64-apple-darwin", "--python", sys.executable, "--only-binary", ":all:"]
    done = run("uv", "pip", "compile", ROOT / "pyproject.toml", *pins, *options, cwd=tmp_path)
    assert "numba==" in done.stdout
