"""Each likelihood with its gradient, beside every peer's value alone, in CPU time on one core.

python -m benchmarks.fastest_peers

It needs R with rtdists, fddm and EMC2, and uv fetches HSSM and hddm-wfpt.
"""

from collections.abc import Callable, Iterator
from math import log
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from benchmarks.harness import benchmark, has_avx512, report
from benchmarks.likelihoods import RACES, SHARED, TRIALS, simulated, timed, with_columns
from benchmarks.peers import in_python, in_r, write_trials
from tests.support.independent import diffusion

_COARSE = TRIALS / 1000  # hddm-wfpt and EMC2 integrate the diffusion's variabilities coarsely.


class Peer(NamedTuple):
    name: str
    run: Callable[[Path], list[float]]
    """Takes a file of trials, and returns trials a second and the log-likelihood."""
    tolerance: float = _COARSE
    """How far that may be from cogfit's."""
    least: float | None = None
    """How many times as fast as this peer cogfit must be."""


class Case(NamedTuple):
    label: str
    model: dict[str, Any]
    values: dict[str, float]
    trials: pa.Table
    peers: list[Peer]
    exact: float | None = None
    """The log-likelihood, where cogfit's is a quadrature. No peer's may be closer to it than cogfit's."""


def _rtdists(*arguments: object, least: float | None = None) -> Peer:
    """Takes its distribution, A, b and t0, and then each accumulator's two parameters."""
    return Peer("rtdists", lambda path: in_r("rtdists", "density", path, *arguments), 1e-4, least)


def _emc2(model: str, **values: float) -> Peer:
    settings = [f"{name}={value}" for name, value in values.items()]
    return Peer("EMC2", lambda path: in_r("emc2_density", path, model, *settings))


def _hssm(*arguments: object) -> Peer:
    return Peer("HSSM", lambda path: in_python("hssm_density", "hssm==0.5.0", path, *arguments))


def _fddm(*values: float) -> Peer:
    return Peer("fddm", lambda path: in_r("fddm", "density", path, *values), 0.01, 8)


def _wfpt(values: dict[str, float], tolerance: float, least: float | None) -> Peer:
    def run(path: Path) -> list[float]:
        return in_python("hddm_density", "hddm-wfpt==0.1.7", path, *values.values())

    return Peer("hddm-wfpt", run, tolerance, least)


def _races() -> Iterator[Case]:
    logged = {name: log(value) for name, value in SHARED.items()}
    peers = {
        "actr_lba": [_rtdists("lnorm", 0.5, 1.25, 0.05, -0.5, -1.5, 1, 1.5, least=100)],
        "lba, truncated normal": [
            _rtdists("norm", 0.5, 1.25, 0.2, 2.5, 1, 1, 1, least=100),
            _emc2("LBA", v_lRright=2.5, v_lRwrong=1, **logged),
        ],
        "lba, normal": [_hssm("lba", 2.5, 1, *SHARED.values())],
        "lba, gamma": [_rtdists("gamma", 0.5, 1.25, 0.2, 4, 2, 1, 1)],
        "lba, Frechet": [_rtdists("frechet", 0.5, 1.25, 0.2, 2.5, 2.5, 2, 1)],
        "lnr": [
            # rtdists is wrong at A = 0, so it gets the nearest A that it can do.
            _rtdists("lnorm", 1e-5, 1 + 5e-6, 0.2, 0.7, 0, 0.5, 0.5, least=100),
            _emc2("LNR", m_lRright=-0.7, m_lRwrong=0, s=log(0.5), t0=log(0.2)),
        ],
        "rdm": [_emc2("RDM", v_lRright=log(2.5), v_lRwrong=0, **logged)],
    }
    for label, (model, values) in RACES.items():
        yield Case(label, model, values, simulated(model, values), peers[label])


def _diffusions() -> Iterator[Case]:
    usual = {"v": 2.0, "a": 1.5, "t0": 0.25, "sv": 1.0}
    for label, sw, st0, against_wfpt in (
        ("sv", 0, 0, 20),
        ("sv and st0", 0, 0.15, None),
        ("sv, sw and st0", 0.2, 0.15, 8),
    ):
        values = usual | {"sw": sw, "st0": st0}
        settings = {name: {"free": True} if values.get(name, 1) else {"fixed": 0} for name in ("w", "sw", "st0")}
        drawn = diffusion.ddm(np.random.default_rng(0), TRIALS, **values)
        # EMC2 takes sw as a probit, of its share of the widest range that the start allows.
        logged = {name: log(value) for name, value in values.items() if value and name not in ("v", "sw")}
        peers = [_emc2("DDM", v=values["v"], **logged, **({"SZ": ndtri(sw)} if sw else {}))]
        peers += [_wfpt(values, _COARSE if st0 else 0.01, against_wfpt)]
        peers += [] if st0 else [_fddm(*usual.values()), _hssm("ddm", *usual.values())]
        yield Case(
            f"ddm with {label}",
            {"name": "ddm", "parameters": settings},
            values | {"w": 0.5, "drift_bias": 0},
            pa.table(drawn).select(["rt", "correct"]),
            peers,
            np.log(diffusion.density(drawn["rt"], drawn["correct"], **values)).sum() if st0 else None,
        )


def measure(case: Case, path: Path) -> None:
    write_trials(case.trials.select(["rt", "correct"]), path)
    ours, loglik = timed(case.model, case.values, case.trials)
    cut = with_columns(case.trials, rt_min=0, rt_max=case.trials["rt"].to_numpy().max())
    report(f"{case.label}: cogfit, value and gradient", ours / 1e6, "M/s")
    report("  with the default's window", timed(case.model, case.values, cut)[0] / 1e6, "M/s")
    rates, logliks = zip(*(peer.run(path) for peer in case.peers), strict=True)
    for peer, theirs, their_loglik in zip(case.peers, rates, logliks, strict=True):
        difference = abs(loglik - their_loglik)
        assert difference < peer.tolerance, f"{peer.name} gives {their_loglik}, and cogfit {loglik}."
        report(f"  {peer.name}, value; the log-likelihoods differ by {difference:.0e}", theirs / 1e6, "M/s")
        report("    ratio", ours / theirs, "x", least=peer.least)
    report("  against the fastest", ours / max(rates), "x", least=8 if has_avx512() else 5)
    if case.exact is not None:
        least_error = 1e6 * min(abs(their_loglik - case.exact) for their_loglik in logliks)
        report("  error in the log-likelihood", 1e6 * abs(loglik - case.exact), "/1e6", most=least_error)


if __name__ == "__main__":
    with benchmark() as folder:
        for case in (*_races(), *_diffusions()):
            measure(case, folder / "trials.csv")
