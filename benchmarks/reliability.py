"""Whether `reliability` finds known correlations and the trials that are needed, and how long it takes.

python -m benchmarks.reliability [corrected] [needed] [speed]
"""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import benchmark, finished, report, service
from cogfit_jobs.in_process import run_job
from cogfit_science.tasks.reliability.halves import BEHAVIOUR
from tests.support.retest_studies import fitted, simulated

_STUDIES = {0: 45, 0.5: 15, 0.9: 15}
"""They are by the true correlation. Near 0 the corrected figure varies most, so its mean takes more."""
_SENSE = Path(__file__).parents[2] / "shared/data/trials/sense2016_vocabulary_practice.csv"


def corrected(home: Path) -> None:
    for truth, studies in _STUDIES.items():
        rows = []
        for seed in range(studies):
            fit = fitted(simulated(truth, round(1000 * truth) + seed, 60, 160).tables["trials"])
            job = run_job("reliability", seed, job=fit, across="session", splits=2, remedies=False)
            rows += [row for row in job.rows("reliability") if row["measure"] not in BEHAVIOUR]
        rows = [row for row in rows if row["r_corrected"] is not None]  # Halves that disagree allow no correction.
        plain, mended = (np.mean([row[name] for row in rows]) for name in ("r", "r_corrected"))
        print(f"True correlation {truth}: r {plain:.3f}, corrected {mended:.3f}, over {len(rows)} measures")
        report("  error of the corrected figure's mean", abs(float(mended) - truth), "", most=0.05)
        covered = [row["lower_corrected"] <= truth <= row["upper_corrected"] for row in rows]
        report("  coverage", 100 * float(np.mean(covered)), "%", least=90, most=98)


def needed(home: Path) -> None:
    """Other people then do two sessions of the length that was advised."""
    pilot = simulated(1, 0, 400, 100).tables["trials"]
    fit = fitted(pilot.filter(np.array(pilot["session"]) == "first"))
    for row in run_job("reliability", job=fit, remedies=False).rows("reliability"):
        if row["measure"] in ("m:match[true]", "s", "t0"):
            again = fitted(simulated(1, 1, 400, row["trials_needed"]).tables["trials"])
            estimates = again.tables["coefficients" if ":" in row["measure"] else "estimates"].to_pandas()
            names = estimates.parameter + (":" + estimates.term if "term" in estimates else "")
            r = np.corrcoef(estimates.estimate[names == row["measure"]].to_numpy().reshape(-1, 2).T)[0, 1]
            what = f"{row['measure']}: {row['r']:.2f} at 100 trials, {r:.2f} at {row['trials_needed']}; off 0.8 by"
            report(what, abs(r - 0.8), "", most=0.05)


def speed(home: Path) -> None:
    with service(home) as client:
        columns = {"study": {"column": "type", "values": ["study"]}}
        study = {"data": client.upload(_SENSE)["id"], "columns": columns, "select": {"rt": [0.3, 30]}}
        fit = finished(client, task="fit", model={"name": "actr_lba"}, by=["session"], **study)
        start = time.perf_counter()
        finished(client, task="reliability", job=fit["id"], across="session")
        report("Reliability of sense2016 across sessions", time.perf_counter() - start, "s", most=30)


if __name__ == "__main__":
    with benchmark() as scratch:
        for part in (corrected, needed, speed):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(scratch)
