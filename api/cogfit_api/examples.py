"""The examples that /docs offers. A test runs each."""

from typing import Any

from fastapi.openapi.models import Example

_MODEL = {"name": "actr_lba"}
_COHORT = "`python examples/simulate_cohort.py cohort` makes"
_EDGES = {"data": {"job": "CONNECTOME_JOB", "table": "edges"}}


def _example(description: str, **spec: Any) -> Example:
    return Example(summary=spec.get("task", "pipeline"), description=description, value=spec)


JOBS = {
    example["summary"] or "": example
    for example in [
        _example("Runs as it is.", task="simulate", model=_MODEL, participants=12, trials=200),
        _example("Runs as it is.", task="recover", model=_MODEL, participants=12, trials=[100, 400]),
        _example(
            "Upload `examples/retrieval.csv`, and put its id for TRIALS.",
            task="fit",
            data="TRIALS",
            by=["session"],
            model=_MODEL,
        ),
        _example("Put a fit's id for FIT_JOB.", task="importance", job="FIT_JOB"),
        _example("Put the ids of two fits of the same trials.", task="compare", jobs=["FIT_JOB", "OTHER_FIT_JOB"]),
        _example(
            "Put the id of a fit by `bayes`, in which t_er has the formula `~ session`, for BAYES_JOB.",
            task="contrast",
            job="BAYES_JOB",
            contrasts={"practice": "t_er[session=2] - t_er[session=1]"},
        ),
        _example(
            "Put the id of a fit of five or more people for ZERO_BACK_JOB.",
            task="reliability",
            job="ZERO_BACK_JOB",
            splits=2,
            remedies=False,
        ),
        _example(
            "Runs as it is. Without `studies`, each design has as many as make its answer clear.",
            task="power",
            model=_MODEL,
            factors={"session": ["first", "second"]},
            test="t_er:session[second]",
            values={"t_er:session[second]": {"normal": [-0.2, 0.1]}},
            participants=[10, 20],
            trials=[100],
            studies=10,
        ),
        _example(
            "Put the id of a fit by session for FIT_JOB.",
            task="effects",
            data={"job": "FIT_JOB", "table": "estimates"},
            outcomes=["speed", "t_er"],
            formula="~ session",
        ),
        _example(
            f"Upload the `scans.zip` that {_COHORT}, for SCANS.", task="connectome", data="SCANS", atlas="power2011"
        ),
        _example(
            f"Put the ids of a connectome, and of an `actr_zero_back` fit of the `zero_back.csv` that {_COHORT}.",
            task="lasso",
            features=_EDGES,
            outcome={"data": {"job": "ZERO_BACK_JOB", "table": "estimates"}, "parameter": "Wg"},
            permutations=19,
        ),
        _example(
            "Put the ids of a connectome, and of an `actr_zero_back` fit of the same people.",
            task="regress",
            features=_EDGES,
            outcome={"data": {"job": "ZERO_BACK_JOB", "table": "estimates"}, "parameter": "Wg"},
            estimator=["ridge", "cpm"],
            repeats=3,
        ),
        _example("Put the ids of a lasso and of a connectome.", task="predict", job="LASSO_JOB", features=_EDGES),
    ]
}

PIPELINES = {
    "pipeline": _example(
        "Runs as it is: simulates people, fits them, and ranks the parameters.",
        steps={
            "people": {"task": "simulate", "model": _MODEL, "participants": 12, "trials": 200},
            "fit": {"task": "fit", "model": _MODEL, "data": {"step": "people", "table": "trials"}},
            "ranking": {"task": "importance", "job": {"step": "fit"}},
        },
    )
}
