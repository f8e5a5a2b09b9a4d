"""Published data sets, as their authors saved them."""

import numpy as np
import pandas as pd
import pytest

from cogfit_jobs.in_process import run_job


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "people", "columns"),
    [
        ("speed_acc", 17, {"answer": "stim_cat"}),
        ("forstmann2008", 19, {"response": "R", "answer": "S"}),
        ("bcogsci_recall_complete", 20, {}),
        ("sense2016_vocabulary_practice", None, {}),
        pytest.param(
            "lkt_statistics_cloze",
            478,
            {"rt": "end_latency_ms", "correct": "outcome", "study": {"column": "outcome", "values": ["STUDY"]}},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_real_files_fit_as_they_are(shared, name, people, columns):
    path = shared / f"data/trials/{name}.csv"
    quick = {"model": {"name": "actr_lba"}, "method": {"starts": 3, "intervals": False}}
    job, source = run_job("fit", data=path.read_bytes(), columns=columns, **quick), pd.read_csv(path)
    assert len(job.rows("fits")) == (people or source.subj.nunique())
    assert np.mean([row["fitted"] for row in job.rows("fits")]) > 0.97
    assert sorted(row["row"] for name in ("trials", "excluded") for row in job.rows(name)) == list(source.index + 2)
