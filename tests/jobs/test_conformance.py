"""The built-in models pass the checks of their likelihoods. `test_every_combination` has the rest of the suite."""

import pytest

from cogfit_jobs.conformance.suite import LIKELIHOOD_CHECKS
from cogfit_science.models.lba.families import FAMILIES
from cogfit_science.models.registry import MODELS
from tests.stack import slow_but

VARIANTS = [
    *({"name": name} for name in MODELS),
    *({"name": "lba", "rates": rates} for rates in FAMILIES if rates not in ("truncated_normal", "normal")),
    {"name": "actr_memory", "base_level": "spacing"},
    {"name": "ddm", "parameters": {"sw": {"free": True}, "drift_bias": {"free": True}}},
    {"name": "ddm", "learning": {"rule": "delta"}, "parameters": {"st0": {"fixed": 0}}},
    {"name": "rdm", "learning": {"rule": "delta", "separate_rates": True}},
    {"name": "actr_lba", "learning": {"rule": "base_level"}},
]


@pytest.mark.parametrize("check", LIKELIHOOD_CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize(
    "model",
    slow_but(VARIANTS, {"name": "actr_lba"}, {"name": "lnr"}),
    ids=lambda model: "-".join(v if isinstance(v, str) else "+".join(v) for v in model.values()),
)
def test_a_built_in_model_passes(model, check):
    assert check(model) is None
