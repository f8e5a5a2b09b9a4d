"""A real browser and a real TypeScript compiler, as a web front end would use the service."""

import json
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from cogfit_science.tasks.registry import TASKS
from examples import simulate_cohort
from tests.stack import EXAMPLE, PAGE_PORT, ROOT
from tests.support.browsing import program

pytestmark = pytest.mark.slow


def test_the_manuals_script_fits_from_another_origin_and_shows_a_figure(page, api, server, tmp_path):
    script = re.search(r"```js\n(.*?)```", (ROOT / "docs/web.md").read_text(), re.DOTALL)[1]
    (tmp_path / "index.html").write_text(f'<input type="file"><img><script>{script}</script>')
    with ThreadingHTTPServer(("127.0.0.1", PAGE_PORT), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{PAGE_PORT}/")
        site.shutdown()
    page.locator("input").set_input_files(EXAMPLE)
    call = "([service, key]) => fit(service, key, document.querySelector('input').files[0])"
    job = page.evaluate(call, [server.url, api.key])
    page.wait_for_function("document.images[0].naturalWidth > 300", timeout=60_000)
    page.goto(server.url + job["links"]["report"], timeout=90_000)
    headings = ["Result", "Warnings", "Figures", "Tables", "How the data were read", "Exclusions", "Methods"]
    expect(page.locator("h2")).to_have_text([*headings, "Provenance"], timeout=60_000)
    page.wait_for_load_state()
    assert [image.bounding_box()["height"] > 100 for image in page.locator("img").all()] == [True] * 5


def test_the_docs_render_offline_and_run_an_example(page, api, server):
    page.goto(f"{server.url}/docs#/jobs/submit_job")
    page.evaluate("key => ui.preauthorizeApiKey('ApiKey', key)", _key(page, api))
    page.get_by_role("button", name="Try it out").click()
    assert set(page.locator(".examples-select option").all_inner_texts()) == set(TASKS)
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_contain_text("202")


def _key(page, api):
    expect(page.get_by_role("button", name="Try it out")).to_be_visible(timeout=30_000)
    return api.key


def test_every_example_in_the_docs_works_and_has_a_report(api, tmp_path):
    simulate_cohort.write(tmp_path, people=20, volumes=300)
    paths = api.get("/openapi.json").json()["paths"]
    jobs, pipelines = (
        paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"]
        for path in ("/v1/jobs", "/v1/pipelines")
    )
    ids = {"TRIALS": api.dataset(), "SCANS": api.dataset(tmp_path / "scans.zip")}
    ids["OTHER_FIT_JOB"] = api.fit(ids["TRIALS"])["id"]
    by_session = {"name": "actr_lba", "parameters": {"t_er": {"formula": "~ session"}}}
    brief = {"name": "bayes", "chains": 2, "draws": 50, "retries": 0}
    ids["BAYES_JOB"] = api.fit(ids["TRIALS"], model=by_session, method=brief, by=[])["id"]
    ids["ZERO_BACK_JOB"] = api.fit(api.dataset(tmp_path / "zero_back.csv"), model={"name": "actr_zero_back"})["id"]
    for task, example in jobs.items():
        spec = json.loads(
            re.sub(r'(?<=")[A-Z_]{5,}(?=")', lambda placeholder: ids[placeholder[0]], json.dumps(example["value"]))
        )
        job = api.run(**spec)
        ids[f"{task.upper()}_JOB"], report = job["id"], api.get(job["links"]["report"]).raise_for_status().text
        assert report.count("<figure>") == len(job["figures"])
        assert "<table>" in report.partition("<h2>Warnings")[0]
    steps = api.post("/v1/pipelines", json=pipelines["pipeline"]["value"]).json()["steps"]
    assert {api.ended(job)["state"] for job in steps.values()} == {"succeeded"}


def test_a_generated_typescript_client_type_checks(tmp_path):
    run = partial(subprocess.run, cwd=tmp_path, check=True)
    shutil.copy(ROOT / "tests/web/client.ts", tmp_path)
    run(
        [program("npm"), "install", "--silent", "--prefix=.", "openapi-typescript@7", "openapi-fetch@0", "typescript@5"]
    )
    run(
        [
            "npx",
            "openapi-typescript",
            ROOT / "openapi/openapi.json",
            "--default-non-nullable=false",
            "-o",
            "cogfit.d.ts",
        ]
    )
    run(["npx", "tsc", "--noEmit", "--strict", "--target", "es2022", "--module", "preserve", "client.ts"])
    assert all(f'task: "{task}"' in (tmp_path / "cogfit.d.ts").read_text() for task in TASKS)
