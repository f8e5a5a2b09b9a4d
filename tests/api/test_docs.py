"""What /docs shows. tests/web/test_browser.py runs the examples of jobs and pipelines, which take longer."""

import json
import re

import pytest

from tests.stack import ROOT

SCHEMA = json.loads((ROOT / "openapi/openapi.json").read_text())
OPERATIONS = [(path, method, each) for path, methods in SCHEMA["paths"].items() for method, each in methods.items()]


def examples(operation):
    body = operation["requestBody"]["content"]["application/json"]
    if "examples" in body:
        return [example["value"] for example in body["examples"].values()]
    return SCHEMA["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]].get("examples", [])


BODIES = {
    (method, path): examples(operation)
    for path, method, operation in OPERATIONS
    if "application/json" in operation.get("requestBody", {}).get("content", {})
}


def test_the_routes_come_in_the_order_of_the_steps():
    sections = [tag["name"] for tag in SCHEMA["tags"]]
    listed = [each["summary"] for *_, each in sorted(OPERATIONS, key=lambda found: sections.index(found[2]["tags"][0]))]
    steps = re.findall(r"^\d\. \*\*(.+?)\*\*", SCHEMA["info"]["description"], re.MULTILINE)
    assert steps == ["Upload Dataset", "Submit Job", "Get Job", "Get Report", "Get Table"]
    assert [summary for summary in listed if summary in steps] == steps
    assert listed.index("Get Job") < listed.index("Rerun Job")


@pytest.mark.parametrize("route", BODIES, ids=" ".join)
def test_every_body_has_an_example(route):
    """Without one, /docs makes up a body from the schema, which may be refused or may delete everything."""
    assert BODIES[route]


def test_every_example_runs_as_it_stands(api):
    api.dataset()
    job = api.run(**BODIES["post", "/v1/jobs"][0])
    for (method, path), bodies in BODIES.items():
        for body in bodies if path not in ("/v1/jobs", "/v1/pipelines") else ():
            reply = api.request(method, path.format(job_id=job["id"], name="lba"), json=body)
            assert reply.is_success, (path, reply.text)
    assert api.job(job)["state"] == "succeeded"
