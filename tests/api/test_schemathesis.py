"""A short seeded run of Schemathesis, with real ids so that it gets past the lookups."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_no_request_gives_a_5xx_or_a_reply_outside_the_schema(api, server, tmp_path):
    job = api.fit(api.dataset())
    api.post("/v1/jobs", json={"task": "importance", "job": job["id"]}).raise_for_status()  # now it cannot be deleted
    (tmp_path / "schemathesis.toml").write_text(f"""
        [[operations]]
        include-path-regex = "/(tables|figures|provenance|rerun)"
        parameters = {{ "path.job_id" = "{job["id"]}", "path.name" = "estimates" }}
    """)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        f"--checks={checks}",
    ]
    command += ["--seed=1", "--max-examples=25", "--generation-database=none", "--suppress-health-check=all"]
    command += ["--header", f"Authorization: {api.headers['authorization']}", "--phases=examples,fuzzing"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    for state in ("queued", "running"):
        for left in api.get("/v1/jobs", params={"state": state, "limit": 1000}).json()["items"]:
            api.post(left["links"]["self"] + "/cancel")
    assert result.returncode == 0, result.stdout[-6000:]
