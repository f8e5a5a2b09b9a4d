"""hddm-wfpt's side of the benchmarks. It runs in an environment of its own, and imports nothing of cogfit's.

python hddm_density.py FILE V A T0 SV SW ST0    # prints trials a second, and the log-likelihood
"""

import sys
import time
import timeit
from functools import partial
from importlib import import_module

import numpy as np

HDDM_DEFAULTS = {"err": 1e-4, "n_st": 2, "n_sz": 2, "use_adaptive": 1, "simps_err": 1e-3}


def main(path: str, v: float, a: float, t0: float, sv: float, sw: float, st0: float) -> None:
    trials = np.genfromtxt(path, delimiter=",", names=True)
    signed_rts, wiener_like = trials["rt"] * (2 * trials["correct"] - 1), import_module("hddm_wfpt").wfpt.wiener_like
    loglik = partial(wiener_like, signed_rts, v, sv, a, 0.5, sw, t0 + st0 / 2, st0, **HDDM_DEFAULTS)
    calls, _ = (timer := timeit.Timer(loglik, timer=time.process_time)).autorange()
    print(len(trials) * calls / min(timer.repeat(7, calls)), loglik())


if __name__ == "__main__":
    main(sys.argv[1], *map(float, sys.argv[2:]))
