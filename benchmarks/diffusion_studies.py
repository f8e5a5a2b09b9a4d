"""The diffusion models on two real studies, as docs/diffusion.md reports them. It reads ../shared.

python -m benchmarks.diffusion_studies [emphasis] [simple] [default]    # the last two are fits of theta
"""

import sys
import time
from typing import Any

from benchmarks.harness import ROOT
from cogfit_jobs.in_process import run_job

Json = dict[str, Any]
TRIALS = ROOT.parent / "shared/data/trials"
BY_EMPHASIS, ZERO = {"formula": "~ E"}, {"fixed": 0}
CAUTION: list[tuple[str, Json]] = [
    ("lnr", {"m": {"formula": "~ match * E"}}),
    ("lba", {"B": BY_EMPHASIS}),
    ("ddm", {"a": BY_EMPHASIS}),
    ("rdm", {"B": BY_EMPHASIS}),
    ("ddm", {"a": BY_EMPHASIS, "sv": ZERO}),
    ("ddm", {"a": BY_EMPHASIS, "st0": ZERO}),
    ("rdm", {"B": BY_EMPHASIS, "A": ZERO}),
    ("rdm", {"B": BY_EMPHASIS, "s": {"fixed": 1}}),
]
THETA: dict[str, Json] = {"simple": {"sv": ZERO, "st0": ZERO, "w": {"fixed": 0.5}}, "default": {}}
"""The changes to the parameters. The first model is that of HDDM's tutorial."""


def emphasis() -> None:
    """Forstmann et al. (2008)."""
    fields: Json = {"data": (TRIALS / "forstmann2008.csv").read_bytes(), "method": {"intervals": False}}
    fields["columns"] = {"participant": "subjects", "response": "R", "answer": "S"}
    fits = [run_job("fit", model={"name": name, "parameters": given}, **fields) for name, given in CAUTION]
    for model, row in zip(CAUTION, run_job("compare", jobs=fits).rows("comparison"), strict=False):
        print(f"{row['delta_cv_loglik']:8.0f}  {model}")


def theta(variant: str, stimulation: int) -> None:
    """Cavanagh et al. (2011)."""
    parameters, start = THETA[variant], time.process_time()
    formulas = {"v": {"formula": "~ stim"}, "a": {"formula": "~ theta:conf"}}
    job = run_job(
        "fit",
        data=(TRIALS / "cavanagh2011.csv").read_bytes(),
        model={"name": "ddm", "coded_by": "response", "parameters": formulas | parameters},
        method={"name": "bayes"},
        select={"where": {"dbs": [stimulation]}},
    )
    chain = job.rows("sampler")[0]
    print(f"{variant}, dbs {stimulation}: converged {chain['converged']} after {chain['draws']} draws a chain", end="")
    print(f" and {time.process_time() - start:.0f} CPU s")
    for row in job.rows("population"):
        numbers = "{estimate:.3f} ({lower:.3f} to {upper:.3f}), ESS {ess:.0f}, R-hat {rhat:.3f}".format(**row)
        print(f"  {row['parameter']} {row['term']}: {numbers}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["emphasis", "simple", "default"]:
        if part == "emphasis":
            emphasis()
        else:
            theta(part, 0)
            theta(part, 1)
