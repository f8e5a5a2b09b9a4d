"""hddm-wfpt's side of the benchmark of learning. It runs in an environment of its own.

python hddm_learning.py FILE ALPHA SCALING A T0    # prints trials a second, and the log-likelihood
"""

import sys
import time
import timeit
from functools import partial
from importlib import import_module

import numpy as np

_ONE_RATE = 100.0
_HDDM_DEFAULTS = {"err": 1e-4, "n_st": 2, "n_sz": 2, "use_adaptive": 1, "simps_err": 1e-3}


def main(path: str, alpha: float, scaling: float, a: float, t0: float) -> None:
    trials = np.genfromtxt(path, delimiter=",", names=True)
    responses, contexts = trials["response"].astype(np.int64), trials["context"].astype(np.int64)
    columns = trials["rt"] * (2 * responses - 1), responses, trials["reward"].copy(), contexts
    values = 0.5, np.log(alpha / (1 - alpha)), _ONE_RATE, scaling, 0, a, 0.5, 0, t0, 0
    loglik = partial(import_module("hddm_wfpt").wfpt.wiener_like_rlddm, *columns, *values, **_HDDM_DEFAULTS)
    calls, _ = (timer := timeit.Timer(loglik, timer=time.process_time)).autorange()
    print(len(trials) * calls / min(timer.repeat(7, calls)), loglik())


if __name__ == "__main__":
    main(sys.argv[1], *map(float, sys.argv[2:]))
