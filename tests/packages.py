"""Builds what users install."""

import shutil
import subprocess

from tests.stack import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def wheel(folder, project="."):
    run("uv", "build", "--wheel", "--out-dir", folder, cwd=ROOT / project)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a new repository, so that what is not yet committed is tested too."""
    run("uv", "build", "--sdist", "--out-dir", folder, cwd=ROOT)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "source")
    (source,) = (folder / "source").iterdir()
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run("git", *step.split(), cwd=source)
    return f"git+{source.as_uri()}"
