"""A glance at the trials that a job would fit, by which a user can tell whether they were read rightly."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from cogfit_science.trials.tables import from_table

_BINS, _MOST_PEOPLE = 40, 100


class Person(BaseModel):
    participant: str
    trials: int
    accuracy: float | None
    mean_rt: float | None


class Preview(BaseModel, use_attribute_docstrings=True):
    people: list[Person]
    """The first hundred participants."""
    edges: list[float]
    """The edges of the bins of RT, in seconds. They leave out the slowest half percent."""
    correct: list[int]
    error: list[int]


def preview(trials: pa.Table) -> Preview:
    counted = trials.filter(trials["scored"]) if "scored" in trials.column_names else trials
    measures = [([], "count_all"), ("correct", "mean"), ("rt", "mean")]
    people = counted.group_by("participant", use_threads=False).aggregate(measures)[:_MOST_PEOPLE]
    people = people.rename_columns({"count_all": "trials", "correct_mean": "accuracy", "rt_mean": "mean_rt"})
    timed = from_table(counted.select(["rt", "correct"]).filter(pc.greater(counted["rt"], 0)))
    edges = np.linspace(0, np.quantile(timed["rt"], 0.995) if len(timed["rt"]) else 1, _BINS + 1)
    correct, error = (np.histogram(timed["rt"][among], edges)[0] for among in (timed["correct"], ~timed["correct"]))
    return Preview(people=people.to_pylist(), edges=edges.tolist(), correct=correct.tolist(), error=error.tolist())
