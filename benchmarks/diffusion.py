"""The diffusion models beside fddm and hddm-wfpt, on one core. Needs R with fddm, uv and an idle machine.

python -m benchmarks.diffusion [likelihoods] [study]

The likelihoods and the peers are timed in CPU seconds, and cogfit's jobs by the clock.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import likelihoods
from benchmarks.accumulators import fit
from benchmarks.harness import benchmark, report, seconds, service
from benchmarks.likelihoods import TRIALS, timed, with_columns
from benchmarks.peers import in_python, in_r
from tests.support.independent import diffusion, races

DDM = {"name": "ddm"}
WITH_SV = {"v": 2, "a": 1.5, "t0": 0.25, "sv": 1, "sw": 0, "st0": 0}
WITH_ST0 = WITH_SV | {"st0": 0.15}
WITH_ALL = WITH_ST0 | {"sw": 0.2}
CASES = {"sv": WITH_SV, "sv and st0": WITH_ST0, "sv, sw and st0": WITH_ALL}
UNBIASED = {"w": 0.5, "drift_bias": 0}
PEOPLE = 1000


def write(table: pa.Table, path: Path) -> Path:
    scores = table["correct"].cast(pa.int8())
    pyarrow.csv.write_csv(table.drop_columns("correct").append_column("correct", scores), path)
    return path


def wfpt(path: Path, values: dict[str, float]) -> list[float]:
    return in_python("hddm_density", "hddm-wfpt==0.1.7", path, *values.values())


def model_with(values: dict[str, float]) -> dict[str, Any]:
    settings = {name: {"free": True} if values.get(name, 1) else {"fixed": 0} for name in ("w", "sw", "st0")}
    return DDM | {"parameters": settings}


def _ours(label: str, values: dict[str, float], table: pa.Table) -> tuple[float, float, float]:
    """Returns trials a second without a window and with the default's, and the log-likelihood without."""
    model, point = model_with(values), values | UNBIASED
    rate, loglik = timed(model, point, table)
    windowed = timed(model, point, with_columns(table, rt_min=0, rt_max=table["rt"].to_numpy().max()))[0]
    report(f"ddm with {label}: cogfit, value and gradient", rate / 1e6, "M/s")
    return rate, windowed, loglik


def _beside(peer: str, theirs: float, ours: float, windowed: float, least: float) -> None:
    report(f"  {peer}, value", theirs / 1e6, "M/s")
    report("    ratio", ours / theirs, "x", least=least)
    report("    with the default's window", windowed / theirs, "x")


def trials_with(values: dict[str, float]) -> pa.Table:
    return pa.table(diffusion.ddm(np.random.default_rng(0), TRIALS, **values)).select(["rt", "correct"])


def densities(folder: Path) -> None:
    path = write(table := trials_with(WITH_SV), folder / "trials.csv")
    ours, windowed, loglik = _ours("sv", WITH_SV, table)
    by_fddm = in_r("fddm", "density", path, *list(WITH_SV.values())[:4])
    for peer, (theirs, their_loglik), least in (("fddm", by_fddm, 8), ("hddm-wfpt", wfpt(path, WITH_SV), 20)):
        assert abs(loglik - their_loglik) < 0.01, f"the two must compute the same thing: {loglik}, {their_loglik}"
        _beside(peer, theirs, ours, windowed, least)

    for label, values, least in (("sv and st0", WITH_ST0, 0), ("sv, sw and st0", WITH_ALL, 8)):
        write(table := trials_with(values), path)
        (ours, windowed, loglik), (theirs, their_loglik) = _ours(label, values, table), wfpt(path, values)
        _beside("hddm-wfpt", theirs, ours, windowed, least)
        exact = np.log(diffusion.density(table["rt"].to_numpy(), table["correct"].to_numpy(), **values)).sum()
        report("  error in the log-likelihood: hddm-wfpt", 1e6 * abs(their_loglik - exact), "/1e6")
        report("    cogfit", 1e6 * abs(loglik - exact), "/1e6", most=1e6 * abs(their_loglik - exact))


def racing() -> None:
    lba, lba_values, _, _ = likelihoods.CASES["lba, truncated normal"]
    cases = (lba, lba_values), ({"name": "rdm"}, likelihoods.SHARED | {"v": 1, "v:match[true]": np.log(2.5), "s": 1})
    of_lba, of_rdm = (timed(model, values, likelihoods.simulated(model, values))[0] for model, values in cases)
    report("rdm: cogfit, value and gradient", of_rdm / 1e6, "M/s")
    report("  its cost over lba's", of_lba / of_rdm, "x", most=1.5)


def study(folder: Path) -> None:
    rng = np.random.default_rng(0)
    people = [
        {"v": rng.normal(2, 0.5), "a": rng.lognormal(0.4, 0.2), "t0": rng.normal(0.3, 0.05)} for _ in range(PEOPLE)
    ]
    table = races.study([diffusion.ddm(rng, 300, sv=1, **person) for person in people])
    path = write(table.select(["participant", "rt", "correct"]), folder / "study.csv")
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
        if "likelihoods" in (parts := sys.argv[1:] or ["likelihoods", "study"]):
            densities(scratch)
            racing()
        if "study" in parts:
            study(scratch)
