"""What the report of an `effects` job says."""

from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.reporting.references import SATTERTHWAITE, cite
from cogfit_science.tasks.effects.spec import EffectsSpec

_QUADRATURE = "fitted by adaptive Gauss-Hermite quadrature and tested with Wald's z"

_FAMILIES = {
    "gaussian": f"a linear model, fitted by REML, with approximate degrees of freedom {cite(SATTERTHWAITE)}",
    "binomial": f"a logistic model, {_QUADRATURE}",
    "gamma": f"a gamma model with a log link, {_QUADRATURE}",
}


def report_text(spec: EffectsSpec, table: Lookup) -> ReportText:
    assert isinstance(spec.family, dict)
    effects, models = table("effects"), table("models")
    tested = [row for row in effects.to_pylist() if row["term"] != "intercept" and row["p"] is not None]
    clear = [f"{row['term']} on {row['outcome']}" for row in tested if row["p"] < 0.05]
    result = f"Of {counted(len(tested), 'effect')} tested, {len(clear)} had p < 0.05, uncorrected"
    result += f": {joined(clear)}." if 0 < len(clear) <= 10 else "."
    methods = f"Mixed models had the fixed effects {spec.formula} and a random intercept for each participant."
    for family, words in _FAMILIES.items():
        if outcomes := [name for name, its_family in spec.family.items() if its_family == family]:
            methods += f" For {joined(outcomes)} this was {words}."
    return ReportText(
        result, {"The fixed effects.": effects, "The models": models}, methods + phrases.exclusions(table("excluded"))
    )
