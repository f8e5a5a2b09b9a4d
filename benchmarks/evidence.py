"""How exact the evidence and the Bayes factors are, and how often they mislead. Needs R with bridgesampling.

python -m benchmarks.evidence [exact] [items] [peer] [null]
"""

import sys
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from benchmarks.harness import benchmark, report
from benchmarks.peers import in_r
from cogfit_jobs.in_process import Job, run_job
from cogfit_science.inference.bayes import draws
from tests.support import exact_evidence, exact_items

_EFFECTS = (0, 0.1, 0.2, 0.25)
_NULL_STUDIES = 60
_PLAIN: dict[str, Any] = {"checks": {"skip": True}, "runs": 0}


def _totals(*fits: Job) -> list[dict[str, Any]]:
    return run_job("compare", jobs=list(fits)).rows("comparison")[: len(fits)]


def exact(folder: Path) -> None:
    """Sets studies of 10 people against quadrature, and one of 100."""
    of_evidence, of_factors, of_ratios = [], [], []
    for kind in get_args(exact_evidence.Kind):
        for seed, effect in enumerate(_EFFECTS):
            trials = exact_evidence.study(kind, effect, seed)
            truth, fit = exact_evidence.exact(trials, kind), exact_evidence.fit(trials, kind)
            full, without = (total["log_evidence"] for total in _totals(fit, exact_evidence.fit(trials, None)))
            factor, true_factor = np.log(fit.rows("population")[1]["bayes_factor"]), truth[0] - truth[1]
            print(f"{kind}, effect {effect}: log BF {factor:.2f}, exactly {true_factor:.2f}", end="")
            print(f"; from the evidences {full - without:.2f}" * (kind != "varying"))
            of_evidence.append(abs(full - truth.log_evidence))
            of_factors.append(abs(factor - true_factor))
            of_ratios += [abs(factor - (full - without))] * (kind != "varying")
    report("Log evidence against quadrature, at worst", max(of_evidence), "", most=0.1)
    report("Log Bayes factor against quadrature, median", float(np.median(of_factors)), "", most=0.1)
    report("  at worst", max(of_factors), "", most=0.3)
    report("Log Bayes factor of a term without an SD against the evidences, at worst", max(of_ratios), "", most=0.3)
    trials = exact_evidence.study("constant", 0.1, 0, people=100)
    fit = exact_evidence.fit(trials, "constant")
    error = _totals(fit, fit)[0]["log_evidence"] - exact_evidence.exact(trials, "constant").log_evidence
    report("Log evidence of 100 people against quadrature", abs(error), "", most=0.1)


def items(folder: Path) -> None:
    """Sets studies of 10 people and 20 items against the linear mixed model that they amount to."""
    for effect, item_sd in ((0, 0), (0, 0.3), (0.3, 0), (0.6, 0.3)):
        trials = exact_items.study(effect, item_sd, seed=0)
        truth, fit = exact_items.exact(trials), exact_items.fit(trials)
        term, error = fit.rows("population")[2], _totals(fit, fit)[0]["log_evidence"] - truth.log_evidence
        print(f"Effect {effect}, SD {item_sd}: log BF {np.log(term['bayes_factor']):.2f}", end="")
        print(f" ± {term['se_log_bayes_factor']:.2f}, exactly {truth.log_bayes_factor:.2f}")
        report("  log evidence against the exact value", abs(error), "", most=0.1)


def peer(folder: Path) -> None:
    """The model has correlated terms. R has its own statement of the density, and takes only the draws from cogfit."""
    trials = exact_evidence.study("varying", 0, 0, people=6, trials=30)
    trials["correct"] = (np.random.default_rng(0).random(len(trials)) < 0.8).astype(int)
    m = {"formula": "~ match", "prior": {"normal": [-0.4, 0.5]}}
    parameters = {"m": m, "s": {"fixed": 0.5, "formula": "~ 1"}, "t0": {"fixed": 0.1}, "lapse": {"fixed": 0}}
    method = {"name": "bayes", "draws": 2500, "effects": {"m:match[true]": {"normal": [0, 0.6]}}}
    fit = run_job(
        "fit",
        data=trials.drop(columns="load").to_csv(index=False).encode(),
        model={"name": "lnr", "parameters": parameters},
        method=method | {"sds": {"m:intercept": 0.3, "m:match[true]": 0.3}},
        select={"renormalize": False, "above_chance": False},
        **_PLAIN,
    )
    stored = draws.read(fit.files[draws.FILE])
    means, sds, correlations, individual = (
        np.concatenate(stored[name].values) for name in ("mean", "sd", "correlation", "individual")
    )
    scores = np.linalg.solve(sds[..., None] * np.linalg.cholesky(correlations), (individual - means[:, None]).mT)
    table = np.column_stack([means, sds, correlations[:, 0, 1], scores.reshape(len(means), -1)])
    pd.DataFrame(table).add_prefix("x").to_csv(folder / "draws.csv", index=False)
    trials.to_csv(folder / "trials.csv", index=False)
    (theirs, their_error), (ours, _) = (
        in_r("bridgesampling", folder / "trials.csv", folder / "draws.csv"),
        _totals(fit, fit),
    )
    print(f"{ours['log_evidence']:.3f} ± {ours['se_log_evidence']:.3f}, and in R {theirs:.3f} ± {their_error:.3f}")
    report("Log evidence against R's bridgesampling", abs(ours["log_evidence"] - theirs), "", most=0.1)


def null(folder: Path) -> None:
    """Takes the default priors. People differ in the effect of `load` around 0, and `side` is the same in everyone."""
    held = {"s": {"fixed": 0.5, "formula": "~ 1"}, "t0": {"fixed": 0.2}, "lapse": {"fixed": 0}}
    model = {"name": "lnr", "parameters": {"m": {"formula": "~ load + side + group"}} | held}
    factors = {"load": ["a", "b"], "side": ["a", "b"]}
    study: dict[str, Any] = {"participants": 12, "trials": 32, "factors": factors, "between": {"group": ["a", "b"]}}
    method = {"name": "bayes", "chains": 2, "draws": 300, "retries": 0, "constant": ["m:side[b]"]}
    select, terms, by_study = {"renormalize": False, "above_chance": False}, ["load[b]", "side[b]", "group[b]"], []
    for seed in range(_NULL_STUDIES):
        people = run_job("simulate", seed, model=model, values={"m:load[b]": {"normal": [0, 0.15]}}, **study)
        fit = run_job("fit", seed, data=(people, "trials"), model=model, method=method, select=select, **_PLAIN)
        factor_of = {row["term"]: row["bayes_factor"] for row in fit.rows("population")}
        by_study.append([factor_of[term] for term in terms])
    for term, of_term in zip(terms, np.transpose(by_study), strict=True):
        what = f"Bayes factors over 3 for {term} in {_NULL_STUDIES} null studies (median {np.median(of_term):.2f})"
        report(what, 100 * float(np.mean(of_term > 3)), "%", most=5)


if __name__ == "__main__":
    with benchmark() as scratch:
        for part in (exact, items, peer, null):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(scratch)
