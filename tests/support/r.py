"""Tests that compare with an R package, which is used only where it happens to be installed."""

import shutil
import subprocess

import pytest


def skip_without(package: str) -> None:
    command = ["Rscript", "-e", f"library({package})"]
    if not shutil.which("Rscript") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip(f"needs R with {package}")
