"""HSSM's analytic likelihoods. It runs in an environment of its own, and imports nothing of cogfit's.

python hssm_density.py FILE lba V_RIGHT V_WRONG A B T0, or FILE ddm V A T0 SV

It prints trials a second, for the faster of PyTensor's Numba and JAX back ends, and the log-likelihood.
"""

import sys
import time
import timeit
from typing import Any

import numpy as np
import pytensor
from hssm.likelihoods import analytical
from scipy.special import ndtr

_LBA_SD = 0.1
"""HSSM fixes the rates' SD at this, so every rate and distance is scaled to it."""


def _lba(rts: Any, correct: Any, values: Any) -> Any:
    (right, wrong, A, B), t0 = (_LBA_SD * values[k] for k in range(4)), values[4]
    return analytical.logp_lba2(pytensor.tensor.stack([rts - t0, correct], axis=1), A, A + B, wrong, right)


def _ddm(rts: Any, correct: Any, values: Any) -> Any:
    """HSSM's a is half the distance between the boundaries."""
    data = np.column_stack([rts, 2 * correct - 1])
    return analytical.logp_ddm_sdv(data, values[0], values[1] / 2, 0.5, values[2], values[3])


def main(path: str, model: str, *given: str) -> None:
    trials, values = np.genfromtxt(path, delimiter=",", names=True), pytensor.tensor.dvector()
    total, point = (
        {"lba": _lba, "ddm": _ddm}[model](trials["rt"], trials["correct"], values).sum(),
        np.array(given, float),
    )
    rates = []
    for mode in ("NUMBA", "JAX"):
        compiled = pytensor.function([values], total, mode=mode)
        loglik = float(compiled(point))
        timer = timeit.Timer("float(compiled(point))", timer=time.process_time, globals=locals())
        calls, _ = timer.autorange()
        rates.append(len(trials) * calls / min(timer.repeat(7, calls)))
    # HSSM conditions the LBA on some rate's being positive, and cogfit does not.
    print(max(rates), loglik + len(trials) * np.log1p(-ndtr(-point[:2]).prod()) * (model == "lba"))


if __name__ == "__main__":
    main(*sys.argv[1:])
