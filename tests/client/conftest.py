import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.stack import ROOT


@pytest.fixture(scope="session")
def r_programs():
    """The folder of an R that has the R package's dependencies. .ci/run names one in R_BIN."""
    fields = re.findall(r"^(?:Imports|Suggests):((?:\n .*)+)", (ROOT / "client/r/DESCRIPTION").read_text(), re.M)
    needed = re.findall(r"^ +(\w+)", "".join(fields), re.M)
    rscript = shutil.which("Rscript", path=os.environ.get("R_BIN"))
    check = [rscript, "-e", "for (name in commandArgs(TRUE)) find.package(name)", *needed]
    if not rscript or subprocess.run(check, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs R with {', '.join(needed)}")
    return Path(rscript).parent
