"""A study's diffusion fits beside fddm's, on one core. Needs R with fddm, and an idle machine.

python -m benchmarks.diffusion

fddm is timed in CPU seconds, and cogfit's jobs by the clock.
"""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accumulators import fit
from benchmarks.harness import benchmark, report, seconds, service
from benchmarks.peers import in_r, write_trials
from tests.support.independent import diffusion, races

DDM = {"name": "ddm"}
PEOPLE = 1000


def study(folder: Path) -> None:
    rng = np.random.default_rng(0)
    people = [
        {"v": rng.normal(2, 0.5), "a": rng.lognormal(0.4, 0.2), "t0": rng.normal(0.3, 0.05)} for _ in range(PEOPLE)
    ]
    table = races.study([diffusion.ddm(rng, 300, sv=1, **person) for person in people])
    path = write_trials(table.select(["participant", "rt", "correct"]), folder / "study.csv")
    theirs, *their_logliks = in_r("fddm", "fit", path)
    report(f"{PEOPLE:,} people of 300 trials: fddm's ddm()", theirs, "s")
    same = {
        "model": DDM | {"parameters": {"st0": {"fixed": 0}, "lapse": {"fixed": 0}}},
        "select": {"renormalize": False},
    }
    quick = {"name": "ml", "intervals": False}
    with service(folder / "home", workers=1) as client:
        run = partial(fit, client, client.upload(path)["id"])
        for label, fields, least in (
            ("the same model, no intervals", same | {"method": quick}, 5),
            ("  and no checks of fit, as fddm has none", same | {"method": quick, "checks": {"skip": True}}, 5),
            ("the same model, with intervals", same | {"method": {"name": "ml"}}, 2),
            ("its defaults: st0, lapses, windows and intervals", {"model": DDM}, None),
        ):
            ours = seconds(partial(run, **fields), 3 if least else 1)
            report(f"  cogfit, {label}", ours, "s")
            report("    ratio", theirs / ours, "x", least=least)
        gains = run("fits", **same, method=quick)["loglik"].to_numpy() - their_logliks
    print(f"  cogfit's loglik is higher in {(gains > 0.01).sum()} fits, and lower in {(gains < -0.01).sum()}.")


if __name__ == "__main__":
    with benchmark() as scratch:
        study(scratch)
