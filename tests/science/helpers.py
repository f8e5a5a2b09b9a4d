import csv

import numpy as np

from cogfit_jobs.submit import parse
from cogfit_science.design.design import Designer
from cogfit_science.design.settings import Setting, resolve_settings
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import METHODS
from cogfit_science.likelihoods import protocol
from cogfit_science.models.registry import DEFAULTS, MODELS
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.fitting.attempts import Attempts

LBA = MODELS["actr_lba"]
NAMES = [quantity.name for quantity in (*LBA.parameters, *LBA.derived)]
TYPICAL = {"mu_c": -0.3, "mu_f": -1.4, "sigma_c": 0.7, "sigma_f": 1.1, "F": 1, "start_range": 0.5, "t_er": 0.6}
TYPICAL["lapse"] = 0


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def evaluate(address, parameters, data):
    return protocol.evaluate(address, parameters, np.array(data, dtype=float))


def packed(trials):
    return LBA.likelihood(trials, {}, LBA.alike(len(trials["rt"]))).data


def designer(model, settings):
    return Designer(
        next(spec for spec in DEFAULTS if spec.name == model.name).model_copy(update={"parameters": settings})
    )


def plain(model, trials):
    """Returns the design of a model without formulas, and the trials with their cells."""
    return designer(model, resolve_settings(model, {}, priors=True))(trials)


def simulate(count=400, seed=0, **values):
    return LBA.simulate(TYPICAL | values, count, np.random.default_rng(seed))


def fitter(method="map", starts=12, intervals=True, **parameters):
    given = {name: Setting(**setting) for name, setting in parameters.items()}
    settings = resolve_settings(LBA, given, priors=METHODS[method].uses_priors)
    fit = METHODS[method].fitter(OptimiseSpec(name=method, starts=starts, intervals=intervals))
    return lambda trials: Named(fit(*designer(LBA, settings)(trials), np.random.default_rng(0)))


def problem_of(job):
    """Returns the method and the people of a finished hierarchical fit."""
    spec, keys = parse(job.spec), job.tables["fits"].select(["participant"])
    each = list(batching.unpack(finished.batch(job.tables["trials"], keys)))
    return spec.method, Attempts(spec.model, spec.method).gather(keys["participant"].to_pylist(), each).people


class Named:
    """A fit, with each column by quantity."""

    def __init__(self, fit):
        self.loglik, self.converged, self.message = fit.loglik, fit.converged, fit.message
        self.log_prior, self.log_det_curvature = fit.log_prior, fit.log_det_curvature
        columns = [*fit.numbers.T, fit.statuses]
        self.estimate, self.se, self.lower, self.upper, self.status = (
            dict(zip(NAMES, c, strict=True)) for c in columns
        )
