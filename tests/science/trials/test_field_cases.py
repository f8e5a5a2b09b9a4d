"""Made-up files with the layouts of real exports, whose right results were worked out with pandas."""

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped
from tests.science.files.clean_trials import select

BIDS = {"sub-01": (80, 0.6744, 0.8875), "sub-02": (80, 0.6894, 0.9)}
R = {"1": (60, 0.7451, 0.8833), "2": (60, 0.7518, 0.8333)}
RIGHT = {
    "bids_runs/ds": BIDS,
    "bids_phenotype/ds": BIDS,
    "edataaid/export.txt": {"5": (60, 0.7282, 0.8833)},
    "fastdm/data": {"1": (80, 0.6994, 0.8625), "2": (80, 0.7156, 0.825)},
    "fastdm/data/1.dat": {"1": (80, 0.6994, 0.8625)},
    "gorilla/data": {"700001": (40, 0.7763, 0.875), "700002": (40, 0.6935, 0.775)},
    "inquisit_timeouts/data": {"s1": (69, 0.6871, 0.8551), "s2": (71, 0.6719, 0.9155)},
    "mat_trials/data": {"s1": (80, 0.6827, 0.8125), "s2": (80, 0.6637, 0.8875)},
    "mat_trials/data/s1.mat": {"1": (80, 0.6827, 0.8125)},
    "missing_999/data.csv": {"1": (138, 0.65, 0.9058), "2": (139, 0.6606, 0.8561), "3": (139, 0.6785, 0.8561)},
    "psychopy_blank_id/data": {
        "_toy_2026-01-01_12h00": (80, 0.641, 0.925),
        "_toy_2026-01-02_12h00": (80, 0.6772, 0.825),
    },
    "psychopy_practice/data": {"901": (80, 0.686, 0.925), "902": (80, 0.6957, 0.8875)},
    "psytoolkit/experiment_data": {
        "toy.2026-01-01-1200.data.0001": (58, 0.66, 0.7759),
        "toy.2026-01-02-1200.data.0002": (58, 0.6574, 0.8793),
    },
    "psytoolkit/experiment_data/toy.2026-01-01-1200.data.0001.txt": {"1": (58, 0.66, 0.7759)},
    "rdata/trials.rda": R,
    "rdata/trials.rds": R,
}


@pytest.fixture
def case(shared):
    def content(name):
        if (path := shared / "field-cases" / name).is_file():
            return path.read_bytes()
        return zipped({str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()})

    return content


@pytest.mark.parametrize("name", RIGHT)
def test_an_export_gives_its_people_trials_rts_and_accuracy_unaided_and_from_its_resolved_spec(case, name):
    chosen = select(case(name), select={"infer_limits": True})
    by_person = chosen.trials.to_pandas().dropna(subset="rt").groupby("participant")
    summary = {who: (len(trials), trials.rt.mean(), trials.correct.mean()) for who, trials in by_person}
    assert summary == {who: pytest.approx(right, abs=6e-5) for who, right in RIGHT[name].items()}
    assert select(case(name), **chosen.resolved.model_dump()).trials == chosen.trials


def test_a_job_says_how_it_read_the_data(case):
    assert run_job("fit", data=case("psychopy_practice/data"), model={"name": "lnr"}, runs=0).reading == [
        "Read 186 rows of 2 files, as PsychoPy writes them: participant is 'participant', rt is 'key_resp.rt' (s), "
        "correct is 'key_resp.corr'.",
        "Left out: 24 (practice, by its loop), 2 (not a trial).",
        "2 participants and 160 trials (80 each); median RT 0.653 s; accuracy 90.6%.",
    ]


def test_the_people_of_bids_stand_in_the_formulas_of_trials_and_of_estimates(case):
    fit = run_job("fit", data=case("bids_phenotype/ds"), model={"name": "lnr"}, by=["run"], runs=0)
    assert fit.rows("people") == [
        {"participant": "sub-01", "age": "20", "score": "101"},
        {"participant": "sub-02", "age": "30", "score": "95"},
    ]
    older = {"formula": "~ 1", "select": {"where": {"age": {"min": 25}}}}
    with pytest.raises(InputError, match="participants"):
        run_job("effects", data=(fit, "estimates"), outcomes=["t0"], **older)
    means = run_job(
        "effects", data=(fit, "estimates"), outcomes=["t0"], formula="~ run", select={"where": {"score": {"min": 90}}}
    )
    assert means.rows("models")[0]["n_participants"] == 2


def test_a_code_for_no_response_gives_the_results_of_the_file_without_it(case):
    coded, without = (
        run_job("effects", data=case(f"missing_999/{name}.csv"), outcomes=["rt"], formula="~ 1").rows("effects")
        for name in ("data", "without")
    )
    assert coded == without
    assert coded[0]["estimate"] == pytest.approx(-0.41, abs=0.01)


def test_a_log_without_responses_is_refused_for_that(case):
    with pytest.raises(InputError, match=r"'Slide.RT' would hold the RTs, but it is 0 or blank on all 20 trials"):
        select(case("eprime_zero_rt/toy-1-1.txt"))


def test_absolute_times_are_sorted(case):
    trials = run_job("fit", data=case("unsorted_onsets/log.csv"), model={"name": "actr_memory"}, runs=0).tables[
        "trials"
    ]
    by_person = trials.to_pandas().groupby("participant")
    assert by_person.rt.agg(["size", "mean"]).to_numpy() == pytest.approx(
        np.array([[90, 1.7114], [90, 1.6895]]), abs=6e-5
    )
    assert by_person.onset.is_monotonic_increasing.all()


def test_conns_matrices_and_series_are_read(case, shared):
    from scipy.io import loadmat

    folder = shared / "field-cases"
    z = loadmat(folder / "conn_matrices/firstlevel/resultsROI_Subject001_Condition001.mat")["Z"]
    data = loadmat(folder / "conn_series/preprocessing/ROI_Subject001_Condition000.mat")["data"]
    for name, kind, matrix in (
        ("conn_matrices/firstlevel", None, z),
        ("conn_series/preprocessing", "pearson", np.corrcoef(np.hstack(data[0]).T)),
    ):
        edges = run_job("connectome", data=case(name), kind=kind).tables["edges"]
        assert edges["participant"].to_pylist() == ["Subject001", "Subject002", "Subject003"]
        assert edges["edges"][0].as_py() == pytest.approx(matrix[np.triu_indices(8, 1)], abs=1e-6)


def test_a_pipelines_variants_are_refused_until_one_is_picked(case):
    for files in (None, "*_timeseries.1D"):
        with pytest.raises(InputError, match=r"several kinds .*'reg-36Parameter', 'reg-aCompCor'"):
            run_job("connectome", data=case("cpac_variants/cpac"), files=files)
    for files, kind in (("*aCompCor_desc-PearsonNilearn*", None), ("*aCompCor*_timeseries.1D", "pearson")):
        edges = run_job("connectome", data=case("cpac_variants/cpac"), files=files, kind=kind).tables["edges"]
        assert edges["edges"][0].as_py()[0] == pytest.approx(0.4642, abs=1e-3)
