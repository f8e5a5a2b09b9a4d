"""The manual's examples run as they are printed, and its links lead somewhere."""

import csv
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.manual import blocks, files_to_save
from tests.stack import COGFIT, ROOT, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable]}


@pytest.fixture
def follow(server, home, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def run(page, language, runner=None, last_flags=""):
        script = blocks(page, language).replace("uv run ", f"'{Path(COGFIT).parent}'/").rstrip() + last_flags
        for name, text in {"script": script, **files_to_save(page)}.items():
            (tmp_path / name).write_text(text)
        settings = environment(home, url=server.url, api_key=server.key)
        done = subprocess.run(
            [*(runner or RUNNERS[language]), "script"], cwd=tmp_path, env=settings, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_the_curl_example(follow):
    out = follow("docs/http.md", "sh")
    assert '"p04","2","speed"' in out
    assert '"sha256"' in out


def test_the_httpx_example(follow):
    assert '"p04","2","speed"' in follow("docs/http.md", "python")


def test_the_r_example(follow, r_programs):
    assert follow("docs/http.md", "r", [r_programs / "Rscript"]).count("derived") == 8


@pytest.mark.slow
def test_the_clients_examples(follow, tmp_path):
    follow("docs/python.md", "python")
    assert (tmp_path / "results/report.html").exists()


@pytest.mark.slow
def test_the_readmes_python_example_starts_and_stops_its_own_stack(home):
    command = [sys.executable, "-c", f"{blocks('README.md', 'python')}\nprint(len(estimates))"]
    assert subprocess.check_output(command, cwd=ROOT, env=environment(home), text=True) == "96\n"
    assert not (home / "sockets").is_symlink()


@pytest.mark.slow
def test_the_retrieval_tutorial_gives_what_it_says(follow, tmp_path):
    follow("docs/tutorial_retrieval.md", "sh")
    fits = [row for row in rows(tmp_path / "results/fit/estimates.csv") if row["parameter"] == "mu_c"]
    assert [round(float(row["estimate"]), 2) for row in fits[:2]] == [-0.26, 0.22]
    assert round(float(rows(tmp_path / "results/sessions/parameters/effects.csv")[1]["estimate"]), 2) == -0.37
    assert {row["trials"] for row in rows(tmp_path / "results/recovery/recovery.csv")} == {"50", "200", "800"}


@pytest.mark.slow
def test_the_two_choice_tutorial_gives_what_it_says(follow, tmp_path):
    follow("docs/tutorial_two_choice.md", "sh")
    first = rows(tmp_path / "results/fit/estimates.csv")[:4]
    assert [round(float(row["estimate"]), 2) for row in first] == [3.08, 2.22, 1.37, 0.57]
    assert round(float(rows(tmp_path / "results/study/test/effects.csv")[1]["estimate"]), 2) == -0.56
    assert round(float(rows(tmp_path / "results/study/compare/comparison.csv")[1]["delta_aic"])) == 327


@pytest.mark.slow
def test_the_two_group_tutorial_gives_what_it_says(follow, tmp_path):
    page = "docs/tutorial_two_groups.md"
    follow(page, "sh")
    text = (ROOT / page).read_text().replace("\N{MINUS SIGN}", "-")
    tests = [row for row in rows(tmp_path / "results/study/test/effects.csv") if row["term"] == "group[older]"]
    assert [row["outcome"] for row in tests] == ["v", "a", "t0_mean"]
    for row in tests:
        assert f"*t*({float(row['df']):.1f}) = {float(row['statistic']):.2f}" in text
    checks = rows(tmp_path / "results/study/fit/checks.csv")
    assert len(checks) == 22
    assert all(float(row["lower"]) < float(row["observed"]) < float(row["upper"]) for row in checks)

    assert "The chains converged" in (tmp_path / "results/bayes/fit/report.html").read_text()
    contrasts = rows(tmp_path / "results/bayes/contrasts/contrasts.csv")
    assert len(contrasts) == 3
    for row in contrasts:  # Another CPU gives other draws, so these agree only within their Monte Carlo error.
        estimate, bayes_factor = re.search(rf"\| `{row['name']}` \| (\S+) \|.*\| (\S+) \|", text).groups()
        assert float(row["estimate"]) == pytest.approx(float(estimate), abs=0.2 * float(row["se"]))
        assert math.log(float(row["bayes_factor"]) / float(bayes_factor)) == pytest.approx(0, abs=0.4)


@pytest.mark.slow
def test_the_working_memory_tutorial_gives_what_it_says(follow, tmp_path):
    """The 199 permutations would take most of the time, so the test runs the first 19."""
    follow("docs/tutorial_working_memory.md", "sh", last_flags=" --set steps.lasso.permutations=19")
    study = tmp_path / "results/study"
    (summary,) = rows(study / "lasso/summary.csv")
    assert float(summary["r_out_of_sample"]) == pytest.approx(0.72, abs=0.01)
    assert float(summary["p_permutation"]) == 1 / 20
    assert rows(study / "importance/ranking.csv")[0]["parameter"] == "Wg"
    planted = {row["edge"] for row in rows(tmp_path / "cohort/planted.csv")}
    selected = [row["feature"] for row in rows(study / "lasso/weights.csv")]
    assert (len(selected), len(planted.intersection(selected))) == (87, 9)
    assert selected[1] not in planted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}, path
