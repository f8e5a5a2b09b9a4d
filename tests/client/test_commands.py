import csv
import io
import json
import re

import pytest

from cogfit.display import print_table
from cogfit.showing import agreement
from tests.stack import EXAMPLE, ROOT, cogfit


def test_fit_uses_the_running_service_and_writes_its_results(server, tmp_path):
    result = cogfit(server.home, "fit", EXAMPLE, "--by", "session", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert "Starting" not in result.stderr
    assert "Progress: 100%" in result.stderr
    assert len(list(csv.DictReader(io.StringIO(result.stdout)))) == 8 * 12
    assert (tmp_path / "out/estimates.csv").read_text() == result.stdout
    job = json.loads((tmp_path / "out/provenance.json").read_text())["job"]
    with server.api() as api:
        assert api.get(f"/v1/jobs/{job}").json()["state"] == "succeeded"


def test_run_takes_a_spec_file_to_a_remote_service(server, home):
    result = cogfit(home, "run", ROOT / "examples/anchored.yaml", url=server.url, api_key=server.key)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert {row["status"] for row in rows if row["parameter"] == "F"} == {"estimated"}, result.stderr
    assert not home.exists()


def test_a_dry_run_shows_the_reading_and_any_field_can_be_set(command):
    flags = ["--where", "rt=..2", "--set", "select.min_trials=5", "--unit", "s", "--keep", "copies"]
    result = command("fit", EXAMPLE, "--dry-run", *flags)
    read, left_out, summary = result.stdout.splitlines()[:3]
    assert read == "Read 1,600 rows: participant is 'participant', rt is 'rt' (s), correct is 'correct'."
    assert left_out.endswith("(rt not selected).")
    assert re.fullmatch(r"\d+ participants and .* trials .*; median RT 1\.\d+ s; accuracy \d+\.\d%\.", summary)
    refused = command("fit", EXAMPLE, "--set", "select.above_chance=true")
    assert "On the command line: --set select.above_chance=VALUE." in refused.stderr


def test_a_label_named_file_is_not_an_upload(command, tmp_path):
    spec = {"task": "fit", "data": {"file": str(EXAMPLE)}, "model": {"name": "actr_lba"}, "labels": {"file": "pilot"}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    result = command("run", tmp_path / "spec.json")
    assert result.returncode == 0, result.stderr
    shown = command("jobs", "show", re.search(r"Job (\S+)", result.stderr)[1], "--json")
    assert json.loads(shown.stdout)["spec"]["labels"] == {"file": "pilot"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", "absent.csv"], "no file absent.csv"),
        (["fit", ROOT / "docs"], "holds no tables"),
        (["fit", EXAMPLE, "--fix", "F=big"], "/model/parameters/F/fixed"),
        (["fit", EXAMPLE, "--read", "sheet=a"], "On the command line: --read"),
        (["jobs", "show", "job_0"], "There is no job"),
        (["jobs", "cancel", "../datasets"], "is not an id"),
        (["fit", EXAMPLE, "--column", "rt"], "ROLE=NAME"),
        (["fit", EXAMPLE, "--column", "rt=time"], "/columns/rt: The data have no column 'time'"),
        (["run", EXAMPLE], "must hold a spec"),
    ],
)
def test_a_mistake_gets_a_sentence_and_exit_code_2(command, arguments, words):
    result = command(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"), [(["keys", "revoke", "key_none"], "no key"), (["worker"], "COGFIT_DATABASE_URL")]
)
def test_so_does_an_operators_mistake(server, arguments, words):
    result = cogfit(server.home, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_a_correlation_is_not_shown_beside_a_large_bias():
    row = {"measure": "rt", "n": 8, "r": 0.999, "bias": 0.58, "mae": 0.58}
    assert agreement(row) == "Predicted mean RT is 0.58 s too high on average, over 8 fits"
    close = agreement(row | {"bias": 0.004, "mae": 0.01})
    assert close == "Predicted mean RT is off by 0.01 s on average, r = 1.00, over 8 fits"


def test_people_can_share_a_parameter_and_their_table_can_split_the_checks(command, tmp_path):
    with EXAMPLE.open() as file:
        names = sorted({row["participant"] for row in csv.DictReader(file)})
    (people := tmp_path / "people.csv").write_text(
        "participant,group\n" + "".join(f"{name},{'ab'[k % 2]}\n" for k, name in enumerate(names))
    )
    flags = "--people", people, "--check-by", "group", "--share", "t_er", "--out", tmp_path / "out"
    done = command("fit", EXAMPLE, *flags)
    assert done.returncode == 0, done.stderr
    assert {row["status"] for row in csv.DictReader(io.StringIO(done.stdout)) if row["parameter"] == "t_er"} == {
        "shared"
    }
    with (tmp_path / "out/checks.csv").open() as file:
        assert {row["group"] for row in csv.DictReader(file)} == {"a", "b"}


def test_a_terminal_does_not_show_a_small_number_as_zero(capsys):
    print_table([{"p": value} for value in (0.0, 0.0312, 0.00004, -2e-7)])
    assert capsys.readouterr().out.split() == ["p", "0.000", "0.031", "4.0e-05", "-2.0e-07"]


def test_a_terminal_gets_aligned_columns_that_labels_cannot_steer(capsys):
    row = {"participant": "\x1b[2J{p}", "parameter": "F", "estimate": 1.0, "se": None, "status": "fixed"}
    print_table([row, row | {"parameter": "t_er", "estimate": 0.51234, "se": 0.02}])
    assert capsys.readouterr().out.splitlines() == [
        "participant  parameter  estimate     se  status",
        "\\x1b[2J{p}   F             1.000         fixed",
        "             t_er          0.512  0.020  fixed",
    ]


@pytest.mark.slow
def test_the_zero_back_example_is_what_its_spec_simulates_and_can_be_fitted(command, tmp_path):
    example = ROOT / "examples/zero_back.csv"
    assert command("run", ROOT / "examples/simulate_zero_back.yaml").stdout == example.read_text()
    result = command("fit", example, "--preset", "rice_stocco_2021", "--out", tmp_path)
    assert "cannot tell c, Wg and F apart" in result.stderr
    assert {"predictions.csv", "predictions.svg", "performance.svg"} <= {path.name for path in tmp_path.iterdir()}

    files = {"values": {"file": "estimates.csv"}, "schedule": {"file": str(example)}}
    (tmp_path / "again.json").write_text(json.dumps({"task": "simulate", "preset": "rice_stocco_2021", **files}))
    again = list(csv.DictReader(io.StringIO(command("run", tmp_path / "again.json").stdout)))
    assert len(again) == 88 * len({row["participant"] for row in csv.DictReader(io.StringIO(result.stdout))})


def test_fit_leaves_the_groups_to_a_preset(command):
    result = command("fit", EXAMPLE, "--preset", "van_der_velde_2021")
    assert {row["session"] for row in csv.DictReader(io.StringIO(result.stdout))} == {"1", "2"}, result.stderr


def test_flags_reach_the_spec_and_jobs_are_listed_shown_and_downloaded(command, tmp_path):
    flags = "--method ml --no-intervals --fix sigma_c=1 --formula t_er=session --where participant=p01,p02 --rt 0.3 9"
    flags += " --min-trials 10 --unit s --yes correct=1 --read delimiter=, --deadline 20 --free lapse"
    result = command("fit", EXAMPLE, *flags.split())
    job = re.search(r"Job (\S+)", result.stderr)[1]
    spec = json.loads(command("jobs", "show", job, "--json").stdout)["spec"]
    parameters = spec["model"]["parameters"]
    assert (spec["method"]["name"], spec["method"]["intervals"], spec["deadline"]) == ("ml", False, 20)
    assert (parameters["sigma_c"], parameters["t_er"]["formula"]) == ({"fixed": 1}, "~ session")
    assert (spec["select"]["rt"], spec["select"]["min_trials"], parameters["lapse"]["free"]) == ([0.3, 9], 10, True)
    assert {row["participant"] for row in csv.DictReader(io.StringIO(result.stdout))} == {"p01", "p02"}
    assert command("jobs", "list", "--limit", 1).stdout.split("\n")[1].startswith(f"{job}\tfit\tsucceeded")
    assert command("jobs", "show", job).stdout == result.stdout
    assert "already succeeded" in command("jobs", "cancel", job).stderr
    assert command("jobs", "download", job, "--out", tmp_path).returncode == 0
    assert (tmp_path / "estimates.csv").read_text() == result.stdout
    assert (tmp_path / "report.html").read_text().count("<figure>") == len(list(tmp_path.glob("*.svg"))) == 5


@pytest.mark.slow
def test_the_practice_example_runs_and_can_be_fitted_hierarchically(command, tmp_path):
    assert command("run", ROOT / "examples/practice.yaml", "--out", tmp_path).returncode == 0
    assert {"forecast.csv", "learning.svg", "forgetting.svg"} <= {path.name for path in (tmp_path / "fit").iterdir()}
    flags = "--model actr_memory --method bayes --where participant=1,2,3,4,5 --fix s=0.3 --fix t_er=0.3 --seed 1"
    result = command("fit", tmp_path / "learners/trials.csv", *flags.split(), "--out", tmp_path / "pooled")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "pooled/draws.nc").read_bytes().startswith(b"\x89HDF")
    assert "The chains converged." in (tmp_path / "pooled/report.html").read_text()


def test_jobs_and_datasets_are_found_labelled_and_deleted(server, api, command):
    remote = {"url": server.url, "api_key": api.key}

    def run(*arguments, code=0):
        done = command(*arguments, **remote)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    dataset, quick = api.dataset(), {"method": {"starts": 1, "intervals": False}}
    parent = api.fit(dataset, **quick)["id"]
    child = api.fit({"job": parent, "table": "trials"}, **quick)["id"]
    assert "study\tmain" in run("jobs", "label", child, "study=main")
    listed = run("jobs", "list", "--label", "study=main", "--task", "fit", "--since", "2000-01-01")
    assert (child in listed, parent in listed) == (True, False)
    assert "Deleted 0 jobs and 0 datasets." in run("prune", "--older-than", "90d")
    assert "would delete 2 jobs and 1 dataset." in run("prune", "--older-than", "0s", "--dry-run")
    assert "Delete its jobs first" in run("datasets", "delete", dataset, code=2)
    run("jobs", "delete", parent, child)
    assert f"{dataset}\ttrials.csv" in run("datasets", "list")
    run("datasets", "delete", dataset)
    assert "0\t0\t0 B\tnone" in run("usage")
