"""The methods section describes any model, including one from another package."""

from dataclasses import replace

import pytest

from cogfit_science.design.settings import ModelSpec
from cogfit_science.models.registry import MODELS
from cogfit_science.reporting.references import Reference, cited_in
from cogfit_science.tasks.fitting.model_text import describe_model


def described(summary, *references):
    class LabSpec(ModelSpec):
        def build(self):
            return replace(MODELS["lnr"], name="wald", summary=summary, references=references)

    return describe_model(LabSpec(name="wald"))


@pytest.mark.parametrize(
    ("summary", "text"),
    [
        ("", "The model was wald."),
        ("W", "The model was wald, “W”."),
        ("Fits a shifted Wald\n    to the RTs.\n", "The model was wald, “Fits a shifted Wald to the RTs”."),
    ],
)
def test_a_summary_may_have_any_wording_and_no_references(summary, text):
    assert described(summary) == text


def test_a_models_own_references_are_listed_where_they_are_cited():
    smith = Reference("Smith, 2020", "Smith, A. (2020). One boundary.")
    mcsmith = Reference("McSmith, 2020", "McSmith, B. (2020). Two boundaries.")
    both, one = described("A Wald.", smith, mcsmith), described("A Wald.", mcsmith)
    assert both == "The model was wald, “A Wald” (McSmith, 2020; Smith, 2020)."
    assert (cited_in(both), cited_in(one)) == ([mcsmith.full, smith.full], [mcsmith.full])
