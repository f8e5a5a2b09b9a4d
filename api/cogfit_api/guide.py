"""What /docs says to a newcomer, and the order in which it lists the routes."""

from typing import Any

from fastapi import FastAPI

_STEPS = {
    "/v1/datasets": "**Upload Dataset** takes your trials, such as `examples/retrieval.csv`. Copy the reply's `id`.",
    "/v1/jobs": "**Submit Job** takes a spec. Pick the example `fit`, and put that id for `TRIALS`.",
    "/v1/jobs/{job_id}": "**Get Job** takes the job's `id`. Ask until its `state` is `succeeded`.",
    "/v1/jobs/{job_id}/report": "**Get Report** gives a page that says what was found.",
    "/v1/jobs/{job_id}/tables/{name}": "**Get Table** gives the numbers. A fit's main table is `estimates`.",
}
_FIRST = "Press **Authorize**, and give your key. Each route then has a button **Try it out**."
_WITHOUT_A_FILE = "With no file at hand, start at **Submit Pipeline**, whose example simulates its own trials."
_SECTIONS = {
    "datasets": "First, upload your data.",
    "jobs": "Then submit a job, and wait for it to end.",
    "results": "Then read what it found.",
    "models": "What can be fitted.",
    "storage": "What the project keeps.",
    "sessions": "Signing in, for a browser.",
    "health": "For the operator.",
}


def install(app: FastAPI) -> None:
    """Adds the steps to the schema, and puts each step's route first in its section."""
    steps = [f"{number}. {step}" for number, step in enumerate([_FIRST, *_STEPS.values()], start=1)]
    app.description = "\n".join([*steps, "", _WITHOUT_A_FILE])
    app.openapi_tags = [{"name": name, "description": words} for name, words in _SECTIONS.items()]
    generate = app.openapi

    def in_order() -> dict[str, Any]:
        schema = generate()
        schema["paths"] = {path: schema["paths"][path] for path in [*_STEPS, *schema["paths"]]}
        return schema

    app.openapi = in_order  # type: ignore[method-assign]
