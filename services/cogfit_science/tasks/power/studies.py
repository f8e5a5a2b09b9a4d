"""Simulates and analyses studies, by running the very tasks that a user would.

A *block* is the people of one study. Where each person is fitted alone, smaller studies are cut from the same fits, no
two of one size sharing a person. So a column of the grid costs little more than its largest open cell.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files.table import Dataset
from cogfit_science.numerics.streams import stream
from cogfit_science.people import join
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import TaskSpec
from cogfit_science.tasks import tabular
from cogfit_science.tasks.effects.task import TASK as EFFECTS
from cogfit_science.tasks.fit.task import TASK as FIT
from cogfit_science.tasks.power import population
from cogfit_science.tasks.power.analysis import Analysis, Question
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Tables, Task
from cogfit_science.tasks.simulate.task import TASK as SIMULATE

SCHEMA = pa.schema(
    dict.fromkeys(("participants", "trials", "block", "part"), pa.int64())
    | {
        "is_test": pa.bool_(),
        "outcome": pa.string(),
        "estimate": pa.float64(),
        "p": pa.float64(),
        "message": pa.string(),
    }
)
"""Each study has a row for its test, and one for each outcome of the unchanged parameters."""

_PEOPLE = join.PeopleTable(data="people")


def run(seed: int, analysis: Analysis, pilot: pa.Table, blocks: pa.Table) -> pa.Table:
    """Takes the rows of `grid.blocks`."""
    return pa.Table.from_pylist(
        [row for block in blocks.to_pylist() for row in _block(seed, analysis, pilot, block)], SCHEMA
    )


def _block(job_seed: int, analysis: Analysis, pilot: pa.Table, block: dict[str, Any]) -> Iterator[dict[str, Any]]:
    seed = int(stream(job_seed, "block", str(block["number"])).integers(2**31))
    simulated = _simulated(analysis, pilot, block["studies"][0]["participants"], block["trials"], seed)
    fit: Result | str
    try:
        data = Inputs({"data": Dataset.of(simulated.table("trials"))})
        fit = _finished(FIT, analysis.fit.model_copy(update={"seed": seed}), data)
    except InputError as error:  # A real study could fail in this way too, and would detect nothing.
        fit = str(error)
    people = simulated.table("values").select(["participant", *analysis.simulate.between])
    for study in block["studies"]:
        size, labels = study["participants"], study | {"trials": block["trials"], "block": block["number"]}
        members = people.slice(study["part"] * size, size)
        for question in filter(None, [analysis.test, study["with_others"] and analysis.others]):
            answers = [{"message": fit}] if isinstance(fit, str) else _answers(question, fit, members)
            yield from (labels | {"is_test": question is analysis.test} | answer for answer in answers)


def _simulated(analysis: Analysis, pilot: pa.Table, people: int, trials: int, seed: int) -> Result:
    spec = analysis.simulate.model_copy(update={"seed": seed, "participants": people, "trials": trials})
    if not pilot.num_columns:
        return _finished(SIMULATE, spec, Inputs())
    names = {"participant": [str(number) for number in range(1, people + 1)]}
    values = Dataset.of(pa.table(names | tabular.columns(population.draw(spec, pilot, people, seed))))
    return _finished(SIMULATE, spec.model_copy(update={"values": "people"}), Inputs({"values": values}))


def _answers(question: Question, fit: Result, people: pa.Table) -> list[dict[str, Any]]:
    """Tests some of a fit's people, as if it had had no others."""

    @cache
    def table(name: str) -> pa.Table:
        return fit.table(name).filter(pc.is_in(fit.table(name)["participant"], people["participant"].combine_chunks()))

    if not pc.any((fits := table("fits"))["fitted"]).as_py():
        return [{"message": fits["message"][0].as_py() if len(fits) else "Every participant was left out."}]
    assert not isinstance(question.spec.data, str)
    spec, datasets = question.spec, {"data": Dataset.of(table(question.spec.data.table))}
    if people.num_columns > 1:
        spec, datasets[join.SOURCE] = spec.model_copy(update={"people": _PEOPLE}), Dataset.of(people)
    try:
        effects = _finished(EFFECTS, spec, Inputs(datasets, {"data": Result(fit.spec, table, fit.file)})).table(
            "effects"
        )
    except InputError as error:
        return [{"message": str(error)}]
    rows = effects.filter(pc.field("term") == question.term).select(["outcome", "estimate", "p"]).to_pylist()
    withheld = "The estimates do not allow a test, as when the prior sets more of them at one level than at another."
    return [row | {"message": withheld if row["p"] is None else None} for row in rows] or [
        {"message": f"The analysis has no term {question.term}."}
    ]


def _nothing(*_: object) -> NoReturn:
    raise AssertionError("A simulated study has no files.")


def _finished[S: TaskSpec](task: Task[S], spec: S, inputs: Inputs) -> Result:
    """Runs all of a job within the present unit."""
    (spec, step), tables = task.plan(spec, inputs), Tables()
    reach = Reach(step.shared.copy, _nothing)
    while step.units:
        tables |= step.tables
        step = task.combine(spec, [task.run(spec, unit, reach) for unit in step.units], step.carried)
    return Result(spec.model_dump(mode="json"), (tables | step.tables).__getitem__, _nothing)
