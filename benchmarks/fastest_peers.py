"""Each likelihood with its gradient, beside every peer's value alone, in CPU time on one core.

python -m benchmarks.fastest_peers

It needs R with rtdists, fddm and EMC2, and uv fetches HSSM and hddm-wfpt.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import log
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from scipy.special import ndtri

from benchmarks import diffusion, likelihoods
from benchmarks.harness import benchmark, has_avx512, report
from benchmarks.likelihoods import CASES, SHARED, TRIALS, simulated, timed
from benchmarks.peers import in_python, in_r

Peer = Callable[[Path], list[float]]
"""Takes a file of trials, and returns trials a second and the log-likelihood."""


class Case(NamedTuple):
    label: str
    model: dict[str, Any]
    values: dict[str, float]
    peers: dict[str, Peer]


def _rtdists(arguments: tuple[object, ...]) -> Peer:
    return lambda path: in_r("rtdists", "density", path, *arguments)


def _emc2(model: str, **values: float) -> Peer:
    return lambda path: in_r("emc2_density", path, model, *(f"{name}={value}" for name, value in values.items()))


def _hssm(*arguments: object) -> Peer:
    return lambda path: in_python("hssm_density", "hssm==0.5.0", path, *arguments)


def _races() -> Iterator[Case]:
    logged = {name: log(value) for name, value in SHARED.items()}
    in_emc2 = {
        "lba, truncated normal": _emc2("LBA", v_lRright=2.5, v_lRwrong=1, **logged),
        "lnr": _emc2("LNR", m_lRright=-0.7, m_lRwrong=0, s=log(0.5), t0=log(0.2)),
    }
    for label, (model, values, arguments, _) in CASES.items():
        others = {"EMC2": in_emc2[label]} if label in in_emc2 else {}
        yield Case(label, model, values, {"rtdists": _rtdists(arguments)} | others)
    normal = SHARED | {"v": 1, "v:match[true]": 1.5, "sv": 1}
    yield Case("lba, normal", likelihoods.lba("normal"), normal, {"HSSM": _hssm("lba", 2.5, 1, *SHARED.values())})
    rdm = SHARED | {"v": 1, "v:match[true]": log(2.5), "s": 1}
    yield Case("rdm", {"name": "rdm"}, rdm, {"EMC2": _emc2("RDM", v_lRright=log(2.5), v_lRwrong=0, **logged)})


def _diffusions() -> Iterator[Case]:
    for label, values in diffusion.CASES.items():
        # EMC2 takes sw as a probit, of its share of the widest range that the start allows.
        logged = {name: log(value) for name, value in values.items() if value and name not in ("v", "sw")}
        in_emc2 = _emc2("DDM", v=values["v"], **logged, **({"SZ": ndtri(values["sw"])} if values["sw"] else {}))
        peers: dict[str, Peer] = {"EMC2": in_emc2, "hddm-wfpt": partial(diffusion.wfpt, values=values)}
        if not values["st0"]:
            four = list(values.values())[:4]
            peers |= {"fddm": partial(_fddm, four), "HSSM": _hssm("ddm", *four)}
        yield Case(f"ddm with {label}", diffusion.model_with(values), values | diffusion.UNBIASED, peers)


def _fddm(values: list[float], path: Path) -> list[float]:
    return in_r("fddm", "density", path, *values)


def measure(case: Case, trials: pa.Table, path: Path) -> None:
    diffusion.write(trials.select(["rt", "correct"]), path)
    (ours, loglik), rates = timed(case.model, case.values, trials), []
    report(f"{case.label}: cogfit, value and gradient", ours / 1e6, "M/s")
    for name, peer in case.peers.items():
        theirs, their_loglik = peer(path)
        # hddm-wfpt and EMC2 integrate the diffusion's variabilities coarsely.
        assert abs(loglik - their_loglik) < TRIALS / 1000, f"{name} gives {their_loglik}, and cogfit {loglik}."
        report(f"  {name}, value; the log-likelihoods differ by {abs(loglik - their_loglik):.0e}", theirs / 1e6, "M/s")
        rates.append(theirs)
    report("  against the fastest", ours / max(rates), "x", least=8 if has_avx512() else 5)


if __name__ == "__main__":
    with benchmark() as folder:
        for race in _races():
            measure(race, simulated(race.model, race.values), folder / "trials.csv")
        for case, values in zip(_diffusions(), diffusion.CASES.values(), strict=True):
            measure(case, diffusion.trials_with(values), folder / "trials.csv")
