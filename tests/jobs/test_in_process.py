import pyarrow as pa
import pytest

from cogfit_jobs.contents import Contents
from cogfit_jobs.in_process import run_job
from cogfit_science.reporting.drawing import Drawing
from cogfit_science.tasks.protocol import Step
from cogfit_science.tasks.registry import TASKS
from tests.support.cohorts import study


@pytest.fixture(scope="module")
def fit():
    return run_job("fit", data=study(3, 100, seed=1), model={"name": "actr_lba"})


def test_later_tables_and_alarms_go_first():
    table = pa.table({})
    plan = Step({"excluded": table}, ["of the data"], figures=["early"], reading=["in ms"])
    last = Step({"main": table, "other": table}, ["of the fit"], figures=["late"], files={"f": b""}, alarms=["alarm"])
    assert Contents.empty().after(plan).after(last) == Contents(
        tables=["main", "other", "excluded"],
        warnings=["alarm", "of the data", "of the fit"],
        figures=["early", "late"],
        files=["f"],
        reading=["in ms"],
    )


def test_a_job_draws_its_figures_and_its_report(fit):
    assert b"<svg" in fit.figure("estimates")
    assert fit.figure("estimates", "png").startswith(b"\x89PNG")
    page = fit.report().decode()
    assert page.count("<img") == len(fit.figures) > 1
    assert "could not be drawn" not in page


def test_a_figure_that_raises_leaves_a_note_in_the_report(fit, monkeypatch):
    monkeypatch.setitem(TASKS["fit"].figures, "estimates", Drawing(lambda figure, table: table("<none>"), "A caption."))
    with pytest.raises(KeyError):
        fit.figure("estimates")
    page = fit.report().decode()
    assert page.count("<img") == len(fit.figures) - 1
    assert "“estimates” could not be drawn, which does not affect the results. KeyError: &#39;&lt;none&gt;" in page
