"""The diffusion model on real data, through HTTP."""

import pytest

from tests.science.helpers import read_rows


@pytest.mark.slow
def test_ml_reaches_fddms_likelihood_in_every_cell(api, shared):
    job = api.fit(
        api.dataset(shared / "data/trials/speed_acc.csv"),
        columns={"participant": "id", "response": "response", "answer": "stim_cat"},
        by=["condition"],
        select={"where": {"censor": [False]}, "renormalize": False},
        model={"name": "ddm", "coded_by": "accuracy", "parameters": {"st0": {"fixed": 0}, "lapse": {"fixed": 0}}},
        method={"name": "ml"},
    )
    fits = {(row["participant"], row["condition"]): row for row in api.rows(job, "fits")}
    expected = read_rows(shared / "reference/diffusion/speed_acc_ddm_ml.csv")
    assert len(fits) == len(expected) == 34
    for cell in expected:
        fit = fits[cell["participant"], cell["condition"]]
        assert (fit["n_trials"], fit["converged"]) == (int(cell["n"]), True)
        assert fit["loglik"] == pytest.approx(float(cell["loglik"]), abs=0.01)
