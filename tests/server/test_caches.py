"""Whatever is wrong with the user's cache, a fit goes on."""

import os
import subprocess
import sys

import pytest
from platformdirs import user_cache_path

from tests.stack import EXAMPLE, cogfit, in_namespaces

KERNEL = """
from cogfit_science.numerics.compiled import entry

@entry
def double(x):
    return 2 * x
"""
SCRIPT = "from small import double; assert double(21) == 42; print(double.stats.cache_hits.total())"


def full(folder):
    return f"mount -t tmpfs -o size=4k tmpfs {folder}; head -c 4096 /dev/zero > {folder}/filling"


def read_only(folder):
    return f"mount --bind -o ro {folder} {folder}"


@pytest.fixture
def is_cached(tmp_path):
    """Runs a small compiled function in a new process, and says whether it came from a cache."""
    (tmp_path / "small.py").write_text(KERNEL)
    folders = {"XDG_CACHE_HOME": tmp_path / "cache", "TMPDIR": tmp_path / "temporary"}
    for folder in folders.values():
        folder.mkdir()

    def run(mounts=""):
        command = [*(in_namespaces(mounts) if mounts else []), sys.executable, "-c", SCRIPT]
        return bool(int(subprocess.check_output(command, cwd=tmp_path, env=os.environ | folders)))

    return run


@pytest.mark.parametrize("fault", [full, read_only])
@pytest.mark.slow
def test_code_that_the_cache_cannot_take_is_kept_among_the_temporary_files(is_cached, tmp_path, fault):
    assert [is_cached(fault(tmp_path / "cache")) for _ in range(2)] == [False, True]
    assert not list(tmp_path.glob("__pycache__/*.nbi"))


def test_a_read_only_cache_is_read_and_a_damaged_one_is_mended(is_cached, tmp_path):
    assert [is_cached(), is_cached(read_only(tmp_path / "cache"))] == [False, True]
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert [is_cached(), is_cached()] == [False, True]


def test_a_temporary_folder_that_others_can_write_is_not_used(is_cached, tmp_path):
    (spare := tmp_path / f"temporary/cogfit_cache_{os.geteuid()}").mkdir()
    spare.chmod(0o777)
    assert not is_cached(full(tmp_path / "cache"))
    assert not any(spare.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("fault", [full, read_only])
def test_a_fit_and_its_figures_need_no_room_in_the_cache(server, home, tmp_path, fault):
    """The shared server has compiled the model, which spares this test the time."""
    (cache := tmp_path / "cache" / "cogfit").mkdir(parents=True)
    compiled = f"mkdir -p {cache}; mount --bind -o ro {user_cache_path('cogfit')} {cache}"
    prefix = in_namespaces(f"{fault(cache.parent)}; {compiled}; export XDG_CACHE_HOME={cache.parent}")
    result = cogfit(home, "fit", EXAMPLE, "--out", tmp_path / "out", prefix=prefix)
    assert result.returncode == 0, result.stderr
    assert "image/svg+xml" in (tmp_path / "out/report.html").read_text()
    assert "Traceback" not in (home / "stack.log").read_text()
