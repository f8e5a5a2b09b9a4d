"""What the command line says about a job."""

import sys

from cogfit import Job, display
from cogfit.connection import Connection, Json
from cogfit.errors import CogfitError, from_problem

_MOST_SHOWN = 100
_MEASURES = {"rt": ("mean RT", " s", 0.05), "accuracy": ("accuracy", "", 0.03)}
"""Each measure's name, its unit, and the least bias in it that is large."""


def plan(dry_run: Json) -> None:
    notes = [f"Note: {warning}" for warning in dry_run["warnings"]]
    print(display.printable("\n".join([*(dry_run["reading"] or ["The job would be accepted."]), *notes])))


def reading(job: Json) -> None:
    for line in job["reading"]:
        display.say(line)


def overview(connection: Connection, job: Job) -> None:
    display.say("Job {id} ({task}): {state}, with {progress[done]} of {progress[total]} units done".format(**job.json))
    reading(job.json)
    if job.json["error"]:
        raise CogfitError(str(from_problem(job.json["error"])))
    if job.state == "succeeded":
        main_table(connection, job.json)
        remarks(connection, job.json)


def main_table(connection: Connection, job: Json) -> None:
    """Prints it aligned on a terminal, and as CSV in a pipe."""
    main = job["tables"][0]
    if sys.stdout.isatty():
        rows = connection.rows(job, main, most=None if main == "estimates" else _MOST_SHOWN + 1)
        display.print_table(rows if main == "estimates" else rows[:_MOST_SHOWN])
        if main != "estimates" and len(rows) > _MOST_SHOWN:
            display.say(f"These are the first {_MOST_SHOWN} rows. Use --out, or a pipe, for all of them.")
    else:
        connection.download(job["links"][main], sys.stdout.buffer, format="csv")
    sys.stdout.flush()


def remarks(connection: Connection, job: Json) -> None:
    """Says how close the predictions are, the warnings, and who was not fitted. Raises if nobody was."""
    for row in connection.rows(job, "correlations") if "correlations" in job["tables"] else ():
        if row["bias"] is not None:
            display.say(agreement(row))
    for warning in job["warnings"]:
        display.say(f"Note: {warning}")
    if "fits" in job["tables"]:
        _say_unfitted(connection.rows(job, "fits"))


def agreement(row: Json) -> str:
    """Words a row of `correlations`. A correlation is blind to a bias, so beside a large one it is left out."""
    name, unit, large = _MEASURES[row["measure"]]
    fits = f"over {row['n']:,} fit{'s' * (row['n'] != 1)}"
    if abs(row["bias"]) >= large:
        side = "high" if row["bias"] > 0 else "low"
        return f"Predicted {name} is {abs(row['bias']):.2f}{unit} too {side} on average, {fits}"
    correlation = "" if row["r"] is None else f", r = {row['r']:.2f}"
    return f"Predicted {name} is off by {row['mae']:.2f}{unit} on average{correlation}, {fits}"


def _say_unfitted(fits: list[Json]) -> None:
    unfitted = [fit for fit in fits if not fit["fitted"]]
    for fit in unfitted[:10]:
        labels = list(fit.values())[: list(fit).index("n_trials")]
        display.say(f"Not fitted: {', '.join(map(str, labels))}. {fit['message']}")
    if len(unfitted) == len(fits):
        raise CogfitError("No participant could be fitted.")
