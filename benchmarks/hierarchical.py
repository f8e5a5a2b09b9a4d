"""The method `bayes`: its speed beside PyMC's, its convergence on real data, what pooling gains, and its calibration.

python -m benchmarks.hierarchical [PART ...]
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from scipy import stats

from benchmarks import designs
from benchmarks.harness import ROOT, benchmark, finished, report, service
from benchmarks.peers import in_python, in_r
from cogfit.connection import Connection, Json
from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import draws, prior_draws
from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fit import finished as finished_fits
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.fitting.attempts import Attempts
from tests.support.downloads import download

SHARED = ROOT.parent / "shared"
BAYES = {"name": "bayes"}
_FORSTMANN = SHARED / "data/trials/forstmann2008.csv"
# The peers have one sv, and neither lapses nor cuts.
_LBA = {"name": "lba", "parameters": {"B": {"formula": "~ E"}, "sv": {"fixed": 1}, "lapse": {"fixed": 0}}}
_DDM = {
    "name": "ddm",
    "parameters": {"v": {"formula": "~ 1"}, "a": {"formula": "~ E"}, "drift_bias": {"free": True}, "st0": {"fixed": 0}},
}
_PLAIN = {"renormalize": False}
_BRIEF = BAYES | {"chains": 2, "draws": 150, "retries": 0}
_WHOLE: Json = {"select": _PLAIN | {"above_chance": False}, "checks": {"skip": True}}


def _cpu() -> float:
    """Sums the CPU seconds of the whole stack, with its database."""
    return float(sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True)))


def _fit(client: Connection, what: str, within: float | None = None, **spec: Any) -> tuple[Json, float]:
    cpu, start = _cpu(), time.perf_counter()
    job = finished(client, task="fit", method=BAYES, seed=1, **spec)
    cpu, means, chains = _cpu() - cpu, *(download(client, job, name).to_pandas() for name in ("population", "sampler"))
    report(
        f"{what}: {chains.draws.sum()} draws, {chains.divergences.sum()} diverged, {cpu:.0f} s of CPU",
        time.perf_counter() - start,
        "s",
        most=within,
    )
    report("  the largest R-hat of a mean, less 1", 1000 * (means.rhat.max() - 1), "e-3", most=10)
    report("  the smallest effective size of a mean", means.ess.min(), "", least=400)
    return job, cpu


def _warmed(client: Connection) -> None:
    """Runs a small job, so that each worker has loaded the sampler."""
    people = finished(client, task="simulate", model={"name": "lnr"}, participants=5)
    finished(client, task="fit", data={"job": people["id"], "table": "trials"}, model={"name": "lnr"}, method=BAYES)


def _forstmann(client: Connection, what: str, model: Json, **fields: Any) -> tuple[Json, float]:
    data, columns = client.upload(_FORSTMANN)["id"], {"response": "R", "answer": "S"}
    return _fit(client, what, data=data, columns=columns, model=model, **fields)


def _against_emc2(client: Connection, job: Json, model: str) -> None:
    """Compares the population means with EMC2's, whose reference level is speed."""
    means = draws.read(client.request("GET", job["links"]["files/draws.nc"]).content)["mean"]
    rate, other = ("v", "B") if model == "LBA" else ("m", "m")
    speed, neutral = (means.sel(term=f"{other}:E[{level}]") for level in ("speed", "neutral"))
    ours = {
        f"{rate}_lMd": means.sel(term=f"{rate}:match[true]"),
        f"{other}_Eneutral": neutral - speed,
        f"{other}_Eaccuracy": -speed,
    }
    theirs = pd.read_csv(
        SHARED / f"reference/accumulators/emc2_forstmann_{model}_group_means.csv", index_col="par"
    ).to_dict()
    for name, drawn in ours.items():
        mean, expected = float(drawn.mean()), theirs["mean"][name]
        report(
            f"  {name}, {mean:.2f} against EMC2's {expected:.2f}",
            abs(mean - expected) / theirs["sd"][name],
            "SDs",
            most=2,
        )


def speed(folder: Path) -> None:
    with service(folder / "home") as client:
        _warmed(client)
        job, cpu = _forstmann(client, "Forstmann, lba", _LBA, select=_PLAIN)
        population = download(client, job, "population")["ess"].to_numpy().min() / cpu
        individual = (
            min(np.nanmin(download(client, job, name)["ess"].to_numpy()) for name in ("estimates", "coefficients"))
            / cpu
        )
        report("  effective draws a CPU second, of the worst mean", population, "/s", least=18)
        report("  of the worst individual's estimate", individual, "/s", least=5)
        _against_emc2(client, job, "LBA")
    seconds, of_means, of_people = in_python("pymc_lba", "pymc,nutpie,numba", _FORSTMANN, 300)
    print(f"PyMC: {seconds:.0f} s of CPU, effective sizes {of_means:.0f} and {of_people:.0f}")
    report("Against PyMC, for the worst mean", population / of_means * seconds, "x", least=5)
    report("Against PyMC, for the worst individual", individual / of_people * seconds, "x", least=5)


def _beside_emc2(folder: Path, model: Json) -> None:
    """EMC2 has no lapses, and by default it rounds RTs to 1/60 s. Both sides' warm-ups and summaries count."""
    with service(folder / "home") as client:
        _warmed(client)
        job, cpu = _forstmann(client, f"Forstmann, {model['name']}", model)
        means = download(client, job, "population").to_pandas()
    seconds, ess, ess_but_sv, rhat = in_r("emc2_fit", _FORSTMANN, model["name"])
    print(f"EMC2: {seconds:.0f} s of CPU, effective sizes {ess:.0f} and {ess_but_sv:.0f}, R-hat {rhat:.3f}")
    report("  effective draws a CPU second, against EMC2", means.ess.min() / cpu * seconds / ess, "x", least=20)
    if model["name"] == "ddm":
        ours = means.ess[means.parameter != "sv"].min() / cpu
        report("  the same without sv", ours * seconds / ess_but_sv, "x", least=8)


def emc2_lba(folder: Path) -> None:
    _beside_emc2(folder, {"name": "lba", "parameters": {"B": {"formula": "~ E"}, "sv": {"fixed": 1}}})


def emc2_ddm(folder: Path) -> None:
    _beside_emc2(folder, _DDM)


def hssm(folder: Path) -> None:
    """HSSM's run is cut to a tenth of its default. If it does not end in 15 minutes, the ratio is a lower bound."""
    with service(folder / "home") as client:
        _warmed(client)
        job, cpu = _forstmann(client, "Forstmann, ddm", _DDM)
        ours = download(client, job, "population")["ess"].to_numpy().min() / cpu
    seconds, ess, rhat = in_python("hssm_fit", "hssm==0.5.0,nutpie", _FORSTMANN, 100, 900)
    print(f"HSSM: {seconds:.0f} s of CPU, effective size {ess:.0f}, R-hat {rhat:.3f}")
    report("  effective draws a CPU second, against HSSM", ours * seconds / ess, "x")


def convergence(folder: Path) -> None:
    with service(folder / "home") as client:
        _warmed(client)
        _forstmann(client, "Forstmann, lba by default", _model("lba", B="~ E"), within=10)
        lnr = {"name": "lnr", "parameters": {"m": {"formula": "~ match + E"}, "s": {"formula": "~ 1"}}}
        _against_emc2(client, _forstmann(client, "Forstmann, lnr", lnr, select=_PLAIN)[0], "LNR")
        data = client.upload(SHARED / "data/trials/sense2016_vocabulary_practice.csv")["id"]
        model = {"name": "actr_lba", "parameters": {"mu_c": {"formula": "~ session"}}}
        study = {"column": "type", "values": ["study"]}
        _fit(client, "Sense, actr_lba", 20, data=data, model=model, columns={"study": study}, select={"rt": [0.3, 30]})
        _simulated(client, "actr_zero_back", 142, 80, within=40, select={"above_chance": False})


def _model(name: str, **formulas: str) -> Json:
    return {"name": name, "parameters": {parameter: {"formula": formula} for parameter, formula in formulas.items()}}


def hard_cases(folder: Path) -> None:
    with service(folder / "home") as client:
        _warmed(client)
        groups, words, choices = (
            client.upload(SHARED / path)["id"]
            for path in (
                "field-cases/two_groups/trials.csv",
                "data/trials/speed_acc.csv",
                "data/trials/cavanagh2011.csv",
            )
        )
        _fit(client, "Two groups, lba", 60, data=groups, model=_model("lba", B="~ group", t0="~ group"))
        layout = {"factors": {"condition": ["a", "b"]}, "between": {"group": ["a", "b"]}}
        model = _model("lba", B="~ condition + group")
        cohort = finished(client, task="simulate", model=model, participants=16, trials=100, seed=1, **layout)
        _fit(client, "16 people of 100 trials, lba", 60, data={"job": cohort["id"], "table": "trials"}, model=model)
        rates = "~ match * condition + match * frequency"
        model = _model("lba", v=rates, B="~ condition + accumulator", t0="~ condition", sv="~ match")
        select = {"where": {"censor": [False]}}
        _fit(client, "speed_acc, lba", 180, data=words, model=model, columns={"answer": "stim_cat"}, select=select)
        model = _model("lba", v="~ match * stim", B="~ theta * conf * dbs")
        _fit(client, "Cavanagh, lba", 180, data=choices, model=model, columns={"correct": "response"})
        model = _model("ddm", v="~ stim", a="~ theta:conf") | {"coded_by": "response"}
        _fit(client, "Cavanagh, ddm", 180, data=choices, model=model, select={"where": {"dbs": [0]}})


def ordinary_studies(folder: Path) -> None:
    with service(folder / "home") as client:
        _warmed(client)
        for what, numbers in (("fixed before tuning", designs.TUNED), ("drawn afterwards", designs.FRESH)):
            successes = 0
            for label, model, trials in map(designs.study, numbers):
                (path := folder / "trials.csv").write_bytes(trials)
                data, start = client.upload(path)["id"], time.perf_counter()
                job = finished(client, task="fit", method=BAYES, seed=1, data=data, model=model)
                seconds, converged = (
                    time.perf_counter() - start,
                    download(client, job, "sampler")["converged"][0].as_py(),
                )
                report(label + ", NOT CONVERGED" * (not converged), seconds, "s")
                successes += converged and seconds <= 60
            report(f"Converged within 60 s, of those {what}", 100 * successes / len(numbers), "%", least=95)


def _simulated(client: Connection, name: str, people: int, trials: int, **fields: Any) -> None:
    cohort = finished(client, task="simulate", model={"name": name}, participants=people, trials=trials, seed=1)
    _fit(
        client,
        f"{name}, {people} of {trials}",
        data={"job": cohort["id"], "table": "trials"},
        model={"name": name},
        **fields,
    )


def growth(folder: Path) -> None:
    """Times runs of one length on one core, as the number of people grows."""
    method = BAYES | {"chains": 2, "draws": 200, "retries": 0}
    for people in (3, 20, 200):  # the first loads the sampler
        cohort, start = run_job("simulate", model={"name": "lnr"}, participants=people, trials=200), time.process_time()
        job = run_job("fit", data=(cohort, "trials"), model={"name": "lnr"}, method=method)
        ess, steps = min(row["ess"] for row in job.rows("population")), job.rows("sampler")[0]["mean_steps"]
        if people > 3:
            report(
                f"lnr, {people} of 200: {steps:.0f} steps a draw, effective size {ess:.0f}",
                time.process_time() - start,
                "s",
            )


def _errors(seed: int, sd: float) -> Floats:
    """Gives each method's mean absolute error in mu_c, and the coverage of the pooled intervals."""
    cohort: Json = {"model": {"name": "actr_lba"}, "participants": 60, "trials": [40]}
    cohort |= {"values": {"mu_c": {"normal": [-0.5, sd]}}} if sd else {}
    methods = BAYES | {"chains": 2, "draws": 300, "retries": 0}, {"name": "ml", "intervals": False}
    tables = (run_job("recover", seed, **cohort, method=method).tables["recovered"].to_pandas() for method in methods)
    pooled, apart = (table.query("parameter == 'mu_c'") for table in tables)
    errors = np.array([(recovered.estimate - recovered.truth).to_numpy() for recovered in (pooled, apart)])
    return np.array([*np.nanmean(np.abs(errors), axis=1), pooled.truth.between(pooled.lower, pooled.upper).mean()])


def pooling(folder: Path, cohorts: int = 6) -> None:
    with ProcessPoolExecutor(2) as pool:
        for what, sd in (("the default people", 0), ("people whose mu_c has an SD of 0.25", 0.25)):
            pooled, apart, coverage = np.mean(list(pool.map(_errors, range(cohorts), [sd] * cohorts)), axis=0)
            report(f"Error in mu_c, {pooled:.3f} against ml's {apart:.3f}, for {what}", pooled / apart, "x", most=0.7)
            report("  coverage", 100 * coverage, "%", least=85)


def _zero_back_coverage(seed: int) -> pd.Series:
    cohort: Json = {"model": {"name": "actr_zero_back"}, "participants": 30, "trials": [80]}
    rows = run_job("recover", seed, **cohort, method=BAYES | {"draws": 250, "retries": 0}).tables["recovered"]
    recovered = rows.to_pandas().query("parameter in ['c', 'Wg', 'Wi', 'd']")
    shares: pd.Series = recovered.truth.between(recovered.lower, recovered.upper).groupby(recovered.parameter).mean()
    return shares


def zero_back(folder: Path, cohorts: int = 8) -> None:
    with ProcessPoolExecutor(2) as pool:
        shares = pd.DataFrame(pool.map(_zero_back_coverage, range(1, cohorts + 1))).mean()
    for name, share in shares.items():
        report(f"Zero-back people's intervals cover {name}", 100 * share, "%", least=88)


def _ranks(name: str, seed: int, people: int = 5, trials: int = 40) -> Ints | None:
    """Ranks the truth among 49 draws, for a population that is itself drawn from the default priors.

    A cohort that the fit cuts or refuses is left out. That depends on the data alone, so the ranks stay uniform.
    """
    rng, (model, spec, template) = np.random.default_rng(seed), _template(name)
    population = Population(template.design, spec)
    (means,), (root,), _ = prior_draws.draw(spec, population, template, 1, rng)
    offset, weights = population.all_terms(template.design)
    individuals = offset + (means + rng.standard_normal((people, len(root))) @ root.T) @ weights.T
    values = pd.DataFrame(individuals, columns=population.all_names)
    for matrix in population.matrices:
        if not matrix.varies:
            values[matrix.parameter.name] = matrix.parameter.formula_link.natural(
                values[matrix.parameter.name].to_numpy()
            )
    try:
        table = values.rename_axis("participant").to_csv().encode()
        cohort = run_job("simulate", seed, model=model, values=table, trials=trials)
        job = run_job("fit", seed, data=(cohort, "trials"), model=model, method=_BRIEF, **_WHOLE)
    except InputError:
        return None
    if len(job.tables["trials"]) < people * trials:
        return None
    posterior, truth = draws.read(job.files[draws.FILE]), population.moments(means, root)
    drawn = [
        posterior["mean"],
        posterior["sd"],
        posterior["correlation"][:, :, 0, 1:2],
        posterior["individual"][:, :, 0, :1],
    ]
    true = [*truth.means, *truth.sds, truth.correlations[0, 1], values.iloc[0, 0]]
    ranks: Ints = (np.concatenate(drawn, axis=2).reshape(-1, len(true))[::6][:49] < true).sum(axis=0)
    return ranks


@cache
def _template(name: str) -> tuple[Json, BayesSpec, People]:
    """Fits a small cohort, to have the defaults filled in."""
    model = {"name": name} | ({"coded_by": "accuracy"} if name == "ddm" else {})
    cohort = run_job("simulate", model=model, participants=2, trials=40)
    job = run_job("fit", data=(cohort, "trials"), model=model, method=_BRIEF, **_WHOLE)
    spec, keys = FitSpec.model_validate(job.spec), job.tables["fits"].select(["participant"])
    each = list(batching.unpack(finished_fits.batch(job.tables["trials"], keys)))
    assert isinstance(spec.method, BayesSpec)
    return job.spec["model"], spec.method, Attempts(spec.model, spec.method).gather(["0", "1"], each).people


def calibration(folder: Path, runs: int = 200) -> None:
    for name in ("lba", "ddm"):
        with ProcessPoolExecutor(2) as pool:
            ranks = np.array([row for row in pool.map(partial(_ranks, name), range(runs)) if row is not None])
        ps = [stats.chisquare(np.bincount(of_quantity // 10, minlength=5)).pvalue for of_quantity in ranks.T]
        print(
            f"{name}, {len(ranks)} cohorts: p of uniform ranks, for the means, the SDs, a correlation and a person's v"
        )
        print(np.round(ps, 3))
        report("  the smallest, times their number", len(ps) * min(ps), "", least=0.05)


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with benchmark() as scratch:
        of_speed = speed, emc2_lba, emc2_ddm, hssm, convergence, hard_cases, ordinary_studies, growth
        for part in (*of_speed, pooling, zero_back, calibration):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(scratch)
