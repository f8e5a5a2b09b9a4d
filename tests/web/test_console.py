"""The console in a real browser, as a psychologist would use it."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from examples import simulate_cohort
from tests.stack import EXAMPLE, ROOT, Server, cogfit
from tests.support.browsing import program
from tests.support.deployment import free_port

pytestmark = pytest.mark.slow
expect.set_options(timeout=300_000)  # A model may have to be compiled first.

BUILT = ROOT / "api/cogfit_api/console"
MARKUP = "<img src=x onerror=alert(1)>'\""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the console's source, with its tools installed."""
    root = tmp_path_factory.mktemp("console")
    for folder in ("console", "openapi"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("node_modules"))
    subprocess.run([program("npm"), "install", "--silent", "--no-package-lock"], cwd=root / "console", check=True)
    return root / "console"


class User:
    def __init__(self, page, source):
        self.page, self._axe, self.faults = page, (source / "node_modules/axe-core/axe.min.js").read_text(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", self.faults.append)
        page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else self.faults.append(dialog))

    def sign_in(self, url, key):
        self.page.goto(url)
        self.page.get_by_label("API key").fill(key)
        self.page.keyboard.press("Enter")

    def click(self, name):
        roles = [self.page.get_by_role(role, name=name, exact=True) for role in ("button", "link")]
        roles[0].or_(roles[1]).or_(self.page.locator("summary", has_text=name)).click()

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def upload(self, file, label="Choose files"):
        self.page.get_by_label(label).set_input_files(file)

    def run(self):
        """Runs the form's job to its finding, and returns the result's address."""
        self.sees("It should take")
        self.page.get_by_role("button", name="Run", exact=True).dblclick()
        expect(self.page.locator(".finding").first).to_be_visible()
        return self.page.url

    def inspect(self):
        """Checks the page's accessibility, and that none of it is lost off the side of a phone."""
        for width in (390, 1280):
            self.page.set_viewport_size({"width": width, "height": 800})
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width
        self.page.evaluate(self._axe)
        violations = self.page.evaluate("axe.run().then(results => results.violations)")
        assert [
            (each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")
        ] == []


@pytest.fixture
def visitor(page, source):
    yield (visitor := User(page, source))
    assert visitor.faults == []


@pytest.fixture
def user(visitor, api, server):
    visitor.sign_in(server.url, api.key)
    visitor.sees("New analysis")
    return visitor


def test_the_source_passes_its_checks_and_gives_the_build_that_is_served(source):
    for script in ("check", "build"):
        subprocess.run(["npm", "run", "--silent", script], cwd=source, check=True)
    for built in (source.parent / BUILT.relative_to(ROOT)).iterdir():
        assert built.read_bytes() == (BUILT / built.name).read_bytes(), "Run `npm run build` in console/."
    assert sum(file.stat().st_size for file in BUILT.iterdir()) < 300_000


def test_a_wrong_file_a_wrong_column_and_a_reload_are_mended_on_the_way_to_a_result(user, api, tmp_path):
    page = user.page
    user.inspect()
    user.upload({"name": "empty.csv", "mimeType": "text/csv", "buffer": b""})
    expect(page.get_by_role("alert")).to_contain_text("empty")
    content = EXAMPLE.read_text().replace(",rt", ",how long", 1).replace("p01", MARKUP.replace('"', ""))
    user.upload({"name": "<b>trials.csv", "mimeType": "text/csv", "buffer": content.encode()})
    expect(page.get_by_label("rt", exact=True)).to_have_attribute("aria-invalid", "true")
    user.click("Show it")
    expect(page.get_by_label("rt", exact=True)).to_be_focused()
    page.get_by_label("rt", exact=True).select_option("how long")
    page.get_by_label("(actr_lba)").check()
    page.get_by_label("A name for this fit").fill(MARKUP)
    page.reload()
    user.sees("4 participants")
    user.click("The people")
    user.click("The same job as YAML")
    user.inspect()
    snippets = {language: page.get_by_label(language, exact=True).input_value() for language in ("Python", "curl")}
    user.run()
    assert len(api.get("/v1/jobs").json()["items"]) == 1
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("button", name="participant", exact=True).click()
    expect(page.get_by_label("The table estimates").locator("td").first).to_have_text(MARKUP.replace('"', ""))
    with page.expect_download() as download:
        user.click("Download CSV")
    assert download.value.path().read_text().startswith('"participant"')
    page.locator("img").first.scroll_into_view_if_needed()
    page.wait_for_function("() => document.images[0].naturalWidth > 300")
    user.inspect()

    key = {"COGFIT_API_KEY": api.key}
    for command in ([sys.executable, "-c", snippets["Python"]], ["sh", "-c", snippets["curl"]]):
        subprocess.run(command, env=os.environ | key, check=True, capture_output=True)
    assert [job["labels"] for job in api.get("/v1/jobs").json()["items"]] == [{"name": MARKUP}] * 3


def test_a_workbook_asks_for_its_sheet_and_a_fit_of_nobody_says_so(user, tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as workbook:
        for sheet in ("pilot", "main"):
            pd.read_csv(EXAMPLE).groupby("participant").head(3).to_excel(workbook, sheet_name=sheet, index=False)
    user.upload(tmp_path / "study.xlsx")
    user.page.get_by_label("Sheet").fill("main")
    user.inspect()
    user.click("Read it so")
    user.page.get_by_label("(actr_lba)").check()
    user.run()
    expect(user.page.locator(".finding").first).to_contain_text("Nobody")
    expect(user.page.get_by_text("Go on from here")).to_have_count(0)


def test_the_example_leads_on_to_each_task_that_builds_on_a_fit(user):
    page = user.page
    user.click("Take the example")
    user.click("What varies with what")
    page.get_by_role("group", name="(B)").get_by_label("emphasis").check()
    fit = user.run()
    user.click("Test effects")
    user.inspect()
    user.run()
    user.sees("emphasis")
    brief = {
        "Rank the parameters": "",
        "Check reliability": "splits: 1\nremedies: false",
        "Plan the next study": "test: B:emphasis[speed]\nparticipants: [6]\ntrials: [60]\nstudies: 4",
    }
    for step, options in brief.items():
        page.goto(fit)
        user.click(step)
        add_options(user, options)
        user.run()

    user.click("New analysis")
    user.upload(EXAMPLE)
    page.get_by_label("(actr_lba)").check()
    user.run()
    page.go_back()
    user.click("What varies with what")
    page.get_by_role("group", name="(t_er)").get_by_label("session").check()
    user.run()
    user.click("Compare with other fits")
    page.get_by_label("fit of actr_lba").check()
    user.run()

    user.click("Datasets")
    page.get_by_label("Name", exact=True).fill("%")
    user.sees("No dataset matches")
    page.get_by_label("Name", exact=True).fill("Retrieval")
    user.inspect()
    user.click("Fit a model")
    add_options(user, "method: {name: bayes, chains: 2, draws: 50, retries: 0}")
    user.run()
    user.click("Compute a contrast")
    user.sees("t_er[session=2]")
    page.get_by_label("Contrast", exact=True).fill("t_er[session=2] - t_er[session=1]")
    user.run()


def test_a_folders_saved_results_are_not_sent_and_any_column_can_be_tested(user, api, server, tmp_path):
    (tmp_path / "study/out").mkdir(parents=True)
    (tmp_path / "study/data.csv").write_text(EXAMPLE.read_text().replace("session", "time point", 1))
    for name, content in ((".cogfit-files", "fits.csv\ntrials.csv"), ("trials.csv", EXAMPLE.read_text())):
        (tmp_path / "study/out" / name).write_text(content)
    user.upload(tmp_path / "study", "Choose a folder")
    user.sees("4 participants")
    (dataset,) = api.get("/v1/datasets").json()["items"]
    sent = api.get(f"/v1/datasets/{dataset['id']}/content").content
    assert zipfile.ZipFile(io.BytesIO(sent)).namelist() == ["study/data.csv"]

    user.page.goto(f"{server.url}/#/new/effects/{api.fit(dataset['id'], by=['time point'])['id']}")
    expect(user.page.get_by_label("Predictors")).to_have_value("~ `time point`")
    user.sees("It should take")


def add_options(user, lines):
    user.click("The same job as YAML")
    yaml = user.page.get_by_label("YAML, for cogfit run")
    yaml.fill(f"{yaml.input_value()}{lines}")


def test_scans_in_a_folder_predict_a_parameter(user, api, tmp_path):
    page = user.page
    simulate_cohort.write(tmp_path, people=40, volumes=100)
    shutil.unpack_archive(tmp_path / "scans.zip", tmp_path / "scans")
    (tmp_path / "scans/T1w.nii.gz").write_bytes(b"An image, which is not sent.")
    user.upload(tmp_path / "scans", "Choose a folder")
    user.run()
    assert api.get("/v1/datasets").json()["items"][0]["shape"]["rows"] == 40
    user.click("Predict a trait")
    page.get_by_role("group", name="a row for each person").get_by_label("Choose files").set_input_files(
        tmp_path / "people.csv"
    )
    user.sees("Stored: people.csv")
    page.get_by_label("Its column to predict").fill("Wg")
    page.get_by_label("Permutations").fill("0")
    add_options(user, "repeats: 1")
    user.run()
    user.click("New analysis")
    user.upload(tmp_path / "zero_back.csv")
    page.get_by_label("(actr_zero_back)").check()
    user.run()
    user.click("Predict from scans")
    page.get_by_label("Connectomes").select_option(index=1)
    page.get_by_label("Parameter").select_option("Wg")
    page.get_by_label("Permutations").fill("0")
    add_options(user, "repeats: 1")
    page.get_by_label("Estimator").select_option("lasso")
    user.run()
    assert [job["task"] for job in api.get("/v1/jobs").json()["items"]] == ["lasso", "fit", "regress", "connectome"]
    user.inspect()
    user.click("Apply to new people")
    page.get_by_label("Connectomes").select_option(index=1)
    user.run()


def test_jobs_are_cancelled_labelled_found_shared_rerun_and_deleted(user, api):
    page = user.page
    user.click("Check a model's recovery")
    page.get_by_label("People").fill("many")
    expect(page.get_by_label("People")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("People").fill("3000")
    user.sees("It should take")
    user.click("Run")
    user.click("Cancel")
    user.sees("cancelled")
    page.go_back()
    page.get_by_label("People").fill("5")
    user.run()
    user.click("Labels")
    page.get_by_label("Value").fill("pilot")
    user.click("Set")
    user.click("Links for colleagues")
    user.click("Make a link")
    link = page.get_by_label("Link until").input_value()
    assert page.request.get(link, timeout=120_000).ok
    user.click("Revoke")
    expect(page.get_by_label("Link until")).to_have_count(0)
    assert page.request.get(link).status == 401
    user.click("A bundle for")
    with page.expect_download() as download:
        user.click("Download the bundle")
    assert "recover/report.html" in zipfile.ZipFile(download.value.path()).namelist()
    user.inspect()
    user.click("Jobs")
    page.locator("search").get_by_label("Label").fill("name:pilot")
    expect(page.locator(".list li")).to_have_count(1)
    user.inspect()
    user.click("pilot")
    first = page.url
    user.click("Run again")
    page.wait_for_url(lambda url: url != first)
    user.sees("Their tables are identical")
    user.click("Delete")
    page.wait_for_url(re.compile(r"#/jobs$"))
    assert [job["state"] for job in api.get("/v1/jobs").json()["items"]] == ["succeeded", "cancelled"]


def test_a_slider_moves_the_predictions_by_keyboard(user):
    user.click("Explore")
    accuracy = user.page.get_by_text("Accuracy:")
    before = accuracy.inner_text()
    user.page.get_by_label("(v[match=true])").press("End")
    expect(accuracy).not_to_have_text(before)
    assert float(re.search(r"[\d.]+", accuracy.inner_text())[0]) > float(re.search(r"[\d.]+", before)[0])
    user.inspect()


def test_a_wrong_key_is_refused_and_a_read_only_one_changes_nothing(visitor, server):
    visitor.sign_in(server.url, "cogfit_wrong")
    visitor.sees("unknown or revoked")
    visitor.inspect()
    key = cogfit(server.home, "keys", "create", "--read-only").stdout.strip()
    visitor.sign_in(server.url, key)
    visitor.sees("This key is read-only")
    expect(visitor.page.get_by_role("button", name="Take the example")).to_be_disabled()
    assert key not in visitor.page.url + json.dumps(visitor.page.evaluate("({...sessionStorage, ...localStorage})"))


def test_the_printed_link_signs_in_once_and_the_page_outlasts_a_restart(visitor, home):
    page, port = visitor.page, free_port()
    with Server(home, port=port) as server:
        page.goto(server.console_link)
        visitor.click("Simulate people")
        visitor.sees("It should take")
    visitor.click("Run")
    visitor.sees("The service cannot be reached")
    with Server(home, port=port):
        visitor.sees("Fit these trials")
        visitor.click("Sign out")
        page.goto(server.console_link)
        visitor.sees("This link has been used")
