"""What the tests in a browser share."""

import os
import shutil

import pytest


def program(name):
    return shutil.which(name) or (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is absent")
