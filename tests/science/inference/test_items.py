"""Random intercepts of items, against an exact posterior and against the truth."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import draws
from cogfit_science.inference.bayes.restoration import restore
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.registry import TASKS
from tests.science.helpers import problem_of
from tests.science.reporting.drawn import figure_of
from tests.support import exact_items

SHORT = {"name": "bayes", "chains": 2, "draws": 100, "retries": 0}
WORDS = 24


def lnr(**formulas):
    return {"name": "lnr", "parameters": {name: {"formula": formula} for name, formula in formulas.items()}}


@pytest.mark.slow
@pytest.mark.parametrize(("effect", "item_sd"), [(0.6, 0.3), (0, 0)])
def test_the_posterior_and_its_evidence_are_those_of_the_linear_mixed_model(effect, item_sd):
    trials = exact_items.study(effect, item_sd, seed=0)
    exact, job = exact_items.exact(trials), exact_items.fit(trials)
    stored = draws.read(job.files[draws.FILE])
    variables = stored["mean"].sel(term=["m:intercept", exact_items.TERM]), stored["item_effect"], stored["item_sd"]
    drawn = np.concatenate(np.concatenate(variables, axis=2))
    assert job.rows("sampler")[0]["converged"]
    assert np.abs((drawn.mean(axis=0) - exact.means) / exact.sds).max() < 0.15
    assert drawn.std(axis=0) == pytest.approx(exact.sds, rel=0.12)
    assert np.log(job.rows("population")[2]["bayes_factor"]) == pytest.approx(exact.log_bayes_factor, rel=0.05)
    total, *_ = run_job("compare", jobs=[job, job]).rows("comparison")
    assert total["log_evidence"] == pytest.approx(exact.log_evidence, abs=0.15)


@pytest.fixture(scope="module")
def words():
    """Words differ in m and in t0, and lists of them in m. The two groups see different halves of the words."""
    rng, (person, trial) = np.random.default_rng(0), np.indices((8, 96)).reshape(2, -1)
    word, of_words = trial % (WORDS // 2) * 2 + person % 2, rng.normal(0, [0.4, 0.1], (WORDS, 2))
    means = rng.normal(-0.6, 0.1, 8)[person] + of_words[word, 0] + rng.normal(0, 0.1, 4)[trial // 24]
    times = rng.lognormal(means + np.array([[0.6], [0]]), 0.3)
    columns = {"participant": person, "word": np.char.add("w", word.astype(str)), "list": trial // 24}
    columns |= {"group": np.array(["a", "b"])[person % 2], "length": (word % 5) / 2, "correct": times.argmin(axis=0)}
    rts = (0.3 * np.exp(of_words[word, 1]) + times.min(axis=0)).round(3)
    return pd.DataFrame(columns | {"rt": rts}).to_csv(index=False).encode(), of_words


@pytest.fixture(scope="module")
def fitted(words):
    model = lnr(m="~ match + group + length + (1 | word) + (1|list)", t0="~ (1 | word)", s="~ 1")
    return run_job("fit", data=words[0], model=model, method=SHORT, groups=["log_likelihood", "posterior_predictive"])


@pytest.mark.slow
def test_several_kinds_of_items_are_recovered_and_the_checks_allow_for_them(words, fitted):
    table = fitted.tables["item_effects"].to_pandas()
    of_words = table.query("parameter == 'm' and variable == 'word'")
    assert of_words.item.tolist() == [f"w{k}" for k in range(WORDS)]
    assert np.mean((of_words.lower < words[1][:, 0]) & (words[1][:, 0] < of_words.upper)) > 0.85
    assert np.corrcoef(of_words.estimate, words[1][:, 0])[0, 1] > 0.85  # A long run gives 0.89.
    sds = {(row["parameter"], row["term"]): row for row in fitted.rows("population_sds")}
    assert list(sds)[-3:] == [("m", "(1 | word)"), ("m", "(1 | list)"), ("t0", "(1 | word)")]
    assert sds["m", "(1 | word)"]["lower"] < words[1][:, 0].std() < sds["m", "(1 | word)"]["upper"]
    assert not any("far from the data" in warning for warning in fitted.warnings)
    lookup = Lookup(fitted.spec, fitted.tables.get, fitted.files.get)
    text = TASKS["fit"].report_text(FitSpec.model_validate(fitted.spec), lookup)
    assert len(text.tables["Each item's effect, on its formula's scale"]) == 2 * WORDS + 4
    assert "Items had normal random intercepts" in text.methods
    simulated, observed = figure_of(fitted, "predictive").axes[2].lines
    assert simulated.get_ydata().mean() == pytest.approx(observed.get_ydata().mean(), rel=0.05)
    observed, predicted = figure_of(fitted, "quantiles").axes[0].lines[-2:]
    assert predicted.get_ydata() == pytest.approx(observed.get_ydata(), rel=0.15)


@pytest.mark.slow
def test_the_stored_draws_give_back_the_density_and_it_has_the_stated_gradient(fitted):
    target, points, log_densities = restore(*problem_of(fitted), fitted.files[draws.FILE])
    assert [target.density(point)[0] for point in points[0, ::20]] == pytest.approx(log_densities[0, ::20], abs=1e-4)
    nudges = 1e-5 * np.eye(points.shape[2])[: target.common]
    ahead, behind = (np.array([target.density(points[0, 0] + side * h)[0] for h in nudges]) for side in (1, -1))
    assert target.density(points[0, 0])[1][: target.common] == pytest.approx((ahead - behind) / 2e-5, abs=2e-3)


@pytest.mark.slow
def test_each_draw_predicts_with_its_own_items(words, fitted):
    observed, predicted, logliks = (
        draws.read(fitted.files[draws.FILE], group)["rt"].values
        for group in ("observed_data", "posterior_predictive", "log_likelihood")
    )
    assert np.corrcoef(observed, np.nanmedian(predicted, axis=(0, 1)))[0, 1] > 0.5
    plain = run_job("fit", data=words[0], model=lnr(s="~ 1"), method=SHORT)
    better, worse, *_ = run_job("compare", jobs=[fitted, plain], evidence=False).rows("comparison")
    assert worse["delta_elpd_loo"] < -5 * worse["se_delta_elpd_loo"] < 0
    assert better["elpd_loo"] == pytest.approx(logliks.sum(axis=2).mean(), abs=50)


@pytest.mark.parametrize(
    ("formula", "method", "message"),
    [
        ("~ (1 | word)", {"name": "map"}, "Only a fit by the method 'bayes'"),
        ("~ (1 | group)", SHORT, "never varies within a participant"),
        ("~ (1 | match)", SHORT, "built in"),
        ("~ (1 | wrod)", SHORT, "Did you mean 'word'"),
        ("~ (length | word)", SHORT, r"as \+ \(1 \| item\)"),
        ("~ word + (1 | word)", SHORT, "both in a term and in"),
    ],
)
def test_items_that_cannot_work_are_refused(words, formula, method, message):
    with pytest.raises((InputError, ValidationError), match=message):
        run_job("fit", data=words[0], model=lnr(m=formula), method=method)


def test_simulating_refuses_items_instead_of_ignoring_them():
    assert formulas.parse("~ load + ( 1|`a word` )").items == ("a word",)
    with pytest.raises(InputError, match="Only a fit by the method 'bayes'"):
        run_job("simulate", model=lnr(m="~ match + (1 | word)"), factors={"word": ["a", "b"]})
