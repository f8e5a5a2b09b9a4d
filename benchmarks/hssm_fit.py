"""The hierarchical Forstmann diffusion model in HSSM, with its analytic likelihood and its default priors and lapses.

It runs in an environment of its own: python hssm_fit.py FILE DRAWS SECONDS. It prints the CPU seconds of two chains,
and the least effective size and the largest R-hat of a population mean. If it is still sampling after so many seconds,
it stops, and counts all the draws that it was asked for as independent ones.
"""

import os
import sys
import threading
import time

import arviz as az
import hssm
import numpy as np
import pandas as pd

_TERMS = {"v": "1 + side", "a": "1 + E", "z": "1", "t": "1", "sv": "1"}


def _give_up(began: float, draws: int) -> None:
    print(f"\n{time.process_time() - began} {2 * draws} nan", flush=True)
    os._exit(0)


def main(path: str, draws: int, limit: float) -> None:
    trials = pd.read_csv(path)
    trials["response"], trials["side"] = (np.where(trials[name] == "right", 1, -1) for name in ("R", "S"))
    model = hssm.HSSM(
        trials[["rt", "response", "side", "E", "subjects"]],
        model="ddm_sdv",
        include=[{"name": name, "formula": f"{name} ~ {each} + ({each} | subjects)"} for name, each in _TERMS.items()],
        link_settings="log_logit",
    )
    began = time.process_time()
    (timer := threading.Timer(limit, _give_up, (began, draws))).start()
    trace = model.sample(sampler="nutpie", draws=draws, tune=draws, chains=2, cores=1, random_seed=1)
    seconds = time.process_time() - began
    timer.cancel()
    means = [f"{name}_Intercept" for name in _TERMS] + ["v_side", "a_E"]
    summary = az.summary(trace, var_names=means, round_to="none")
    print(seconds, summary.ess_bulk.min(), summary.r_hat.max())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
