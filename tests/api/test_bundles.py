"""Bundles, from one project into another, and into an empty home."""

import hashlib
import io
import json
import pickle
import zipfile

import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
from rocrate.rocrate import ROCrate

from cogfit import Client, UsageError
from cogfit_db import tables
from cogfit_jobs.bundles.disclosure import WITHOUT_OBSERVATIONS
from cogfit_science.tasks.registry import TASKS
from examples import simulate_cohort
from tests.stack import EXAMPLE, HOOK_PORT, accepted, cogfit

METADATA = "ro-crate-metadata.json"
QUICK = {"method": {"name": "map", "starts": 2}, "checks": {"skip": True}}
HOOK = f"http://127.0.0.1:{HOOK_PORT}/a-secret"
TELLING_RT = "1.23456789"


def trials():
    header, first, *rows = EXAMPLE.read_text().splitlines()
    return "\n".join([header, f"{first.rpartition(',')[0]},{TELLING_RT}", *rows, ""]).encode()


@pytest.fixture(scope="module")
def author(server):
    with server.new_project() as api:
        yield api


@pytest.fixture(scope="module")
def comparison(author):
    """The job compares two fits, and so has two parents, whose ids stand in its table."""
    data = author.upload(trials(), "../Übung: 1.csv").json()["id"]
    varying = {"name": "actr_lba", "parameters": {"t_er": {"formula": "~ session"}}}
    fits = [author.fit(data, **QUICK, webhook=HOOK), author.fit(data, **QUICK, model=varying)]
    return author.run(task="compare", jobs=[fit["id"] for fit in fits])


@pytest.fixture(scope="module")
def whole(author, comparison):
    return exported(author, comparison)


def exported(api, job, **query):
    return api.get(f"/v1/jobs/{job['id']}/bundle", params=query).raise_for_status().content


def unzipped(bundle):
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return sink.getvalue()


def forged(bundle, changes):
    """Changes some files, and their hashes to match."""
    files = unzipped(bundle)
    for name, content in changes.items():
        before, after = (hashlib.sha256(each).hexdigest().encode() for each in (files[name], content))
        files |= {name: content, METADATA: files[METADATA].replace(before, after)}
    return zipped(files)


def with_spec(bundle, **fields):
    manifest = json.loads(unzipped(bundle)["cogfit.json"])
    manifest["steps"]["fit"]["spec"] |= fields
    return forged(bundle, {"cogfit.json": json.dumps(manifest).encode()})


def send(api, bundle, *data, **options):
    files = [("file", ("bundle.zip", bundle)), *(("data", ("given", content)) for content in data)]
    return api.post("/v1/bundles", files=files, **options)


def repeated(api, bundle, *data):
    return {name: api.succeeded(job) for name, job in accepted(send(api, bundle, *data))["steps"].items()}


def refusal(api, bundle, *data):
    reply = send(api, bundle, *data)
    assert reply.status_code == 422, reply.text
    assert [api.get(f"/v1/{kind}").json()["items"] for kind in ("jobs", "datasets")] == [[], []]
    return reply.json()["detail"]


def test_a_bundle_is_a_crate_that_lists_each_file_and_each_job(whole, tmp_path):
    (path := tmp_path / "bundle.zip").write_bytes(whole)
    crate, files = ROCrate(path), unzipped(whole)
    listed = {entity.id: entity["sha256"] for entity in crate.data_entities}
    assert listed == {name: hashlib.sha256(files[name]).hexdigest() for name in files.keys() - {METADATA}}
    assert {"fit/estimates.csv", "fit-2/estimates.svg", "compare/report.html", "compare/spec.json"} < listed.keys()
    actions = {action["name"]: action for action in crate.get_by_type("CreateAction")}
    assert files[actions["fit"]["object"].id] == trials()
    assert crate.get("fit-2/estimates.csv") in actions["compare"]["object"]
    assert not any(b"a-secret" in content for content in files.values())


def test_it_gives_identical_tables_after_a_mac_or_windows_has_zipped_it_again(whole, api, server):
    files = {f"Beilage für A\\{name.replace('/', '\\')}": content for name, content in unzipped(whole).items()}
    clutter = ["Beilage für A/.DS_Store", "Beilage für A/fit/Thumbs.db", "__MACOSX/Beilage für A/._cogfit.json"]
    jobs = repeated(api, zipped(files | dict.fromkeys(clutter, b"\0")))
    assert {name: job["rerun"]["identical"] for name, job in jobs.items()} == dict.fromkeys(
        ["fit", "fit-2", "compare"], True
    )
    with server.engine.connect() as connection:
        stored = sa.select(tables.job_chunks.c.name).filter_by(owner=jobs["fit"]["id"])
        assert set(connection.scalars(stored)) == set(jobs["fit"]["tables"])


def test_the_largest_difference_is_found(whole, api):
    table = pq.read_table(io.BytesIO(unzipped(whole)[path := "compare/parquet/comparison.parquet"]))
    moved = table.set_column(table.column_names.index("aic"), "aic", pc.add(table["aic"], 0.25))
    pq.write_table(moved, sink := io.BytesIO())
    rerun = repeated(api, forged(whole, {path: sink.getvalue()}))["compare"]["rerun"]
    assert (rerun["identical"], rerun["where"], rerun["mismatches"]) == (False, "comparison.aic", [])
    assert rerun["largest_difference"] == pytest.approx(0.25)


def test_a_damaged_bundle_is_refused(whole, api):
    files = unzipped(whole)
    data = next(name for name in files if name.startswith("data/"))
    assert "damaged or incomplete" in refusal(api, whole[:-500])
    assert "damaged" in refusal(api, whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    assert "not a bundle" in refusal(api, zipped({"trials.csv": trials()}))
    for name in (data, "cogfit.json", "fit/report.html", "fit/parquet/trials.parquet"):
        assert f"{name!r} has been changed" in refusal(api, zipped(files | {name: files[name] + b"\n"}))
    for name in (data, "fit/estimates.csv", METADATA):
        assert f"{name!r} is missing" in refusal(api, zipped({k: v for k, v in files.items() if k != name}))
    assert "no hash of" in refusal(api, zipped(files | {METADATA: b'{"@graph": []}'}))
    assert "not the file that was analysed" in refusal(api, forged(whole, {data: EXAMPLE.read_bytes()}))
    assert "later format" in refusal(api, forged(whole, {"cogfit.json": b'{"format": 2}'}))


def test_nothing_in_a_bundle_is_run_and_it_reaches_nothing_else(whole, api, author, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    assert "damaged" in refusal(api, forged(whole, {"fit/parquet/fits.parquet": pickle.dumps(Trap())}))
    formula = {"t_er": {"formula": f"~ open('{tmp_path}/ran', 'w')"}}
    assert refusal(api, with_spec(whole, model={"name": "actr_lba", "parameters": formula}))
    assert not (tmp_path / "ran").exists()
    assert "not installed here" in refusal(api, with_spec(whole, model={"name": "os.system"}))
    assert "no column 'gone'" in refusal(api, with_spec(whole, by=["gone"]))
    assert "not in it" in send(author, with_spec(whole, data=author.dataset())).json()["detail"]
    assert send(api, with_spec(whole, webhook=HOOK)).json()["steps"]["fit"]["webhook"] is None


def test_a_retry_makes_nothing_more(whole, api):
    first, second = (send(api, whole, headers={"Idempotency-Key": "k"}).json()["steps"] for _ in range(2))
    assert first["compare"]["id"] == second["compare"]["id"]
    assert [len(api.get(f"/v1/{kind}").json()["items"]) for kind in ("jobs", "datasets")] == [3, 1]


@pytest.mark.slow
def test_without_its_data_a_bundle_shows_none_and_takes_only_the_same(author, comparison, whole, api):
    bare = exported(author, comparison, data=False)
    assert TELLING_RT.encode() in unzipped(whole)["fit/trials.csv"]
    for name, content in unzipped(bare).items():
        text = str(pq.read_table(io.BytesIO(content)).to_pydict()) if name.endswith(".parquet") else content.decode()
        assert TELLING_RT not in text
        assert not name.endswith(("trials.csv", "excluded.csv", "distributions.svg", "report.html"))
    assert (sha256 := hashlib.sha256(trials()).hexdigest()) in unzipped(bare)[METADATA].decode()
    assert sha256 in refusal(api, bare)
    assert "is not a file that" in refusal(api, bare, EXAMPLE.read_bytes())
    for data in ([trials()], []):  # The second time, the project has the file.
        rerun = repeated(api, bare, *data)["fit"]["rerun"]
        assert rerun["identical"]
        assert "trials" in rerun["not_compared"]


def test_without_its_data_a_bundle_does_not_say_who_is_in_which_group(api):
    header, *rows = EXAMPLE.read_text().splitlines()
    grouped = [f"{header},group", *(f"{row},{'patient' if row.startswith('p01') else 'control'}" for row in rows)]
    job = api.fit(api.dataset("\n".join(grouped).encode()), by=["group"], **QUICK)
    assert not any(b"p01" in content for content in unzipped(exported(api, job, data=False)).values())


def test_every_task_says_what_may_be_shown():
    assert WITHOUT_OBSERVATIONS.keys() == TASKS.keys()
    for name, (kept_tables, figures) in WITHOUT_OBSERVATIONS.items():
        assert {*kept_tables} <= {*TASKS[name].tables}
        assert {*figures} <= {*TASKS[name].figures}


@pytest.mark.slow
def test_the_commands_take_a_folder_of_data_and_an_unzipped_bundle(api, author, server, command, tmp_path):
    (folder := tmp_path / "study").mkdir()
    header, *rows = EXAMPLE.read_text().replace(",", ";").splitlines()
    for person in ("p01", "p02", "p03"):
        (folder / f"{person}.csv").write_text("\n".join([header, *(row for row in rows if row.startswith(person))]))
    (folder / "ages.csv").write_text("participant,age\np01,20\np02,30\np03,40\n")

    def as_user(api, *arguments):
        return command(*arguments, url=server.url, api_key=api.key)

    with Client(server.url, author.key) as client:
        job = client.fit(folder, progress=False, **QUICK)
        client.export(job, tmp_path / "whole.zip")
        with pytest.raises(UsageError, match="there already"):
            client.export(job, tmp_path / "whole.zip")
    assert as_user(author, "export", job.id, tmp_path / "bare.zip", "--no-data").returncode == 0
    zipfile.ZipFile(tmp_path / "bare.zip").extractall(tmp_path / "bare")
    (folder / "p01.csv").touch()
    (tmp_path / "study.zip").write_bytes(zipped({f"copy/{file.name}": file.read_bytes() for file in folder.iterdir()}))
    for given in (folder, tmp_path / "study.zip"):
        repeat = as_user(api, "run", tmp_path / "bare", "--data", given)
        assert repeat.stdout.endswith("The largest difference is 0.\n"), repeat.stderr
    repeat = as_user(api, "run", tmp_path / "whole.zip", "--out", tmp_path / "out")
    assert repeat.stdout.startswith("fit: identical\n"), repeat.stderr
    assert "age" in pyarrow.csv.read_csv(tmp_path / "out/fit/people.csv").column_names


@pytest.mark.slow
def test_the_working_memory_study_gives_identical_tables_in_an_empty_home(api, server, home, tmp_path):
    simulate_cohort.write(tmp_path, people=14, volumes=300)
    service = {"url": server.url, "api_key": api.key}
    brief = ["--set", "steps.lasso.repeats=1", "--set", "steps.lasso.permutations=9"]
    assert cogfit(home, "run", tmp_path / "pipeline.yaml", *brief, **service).returncode == 0
    ids = {job["task"]: job["id"] for job in api.get("/v1/jobs").json()["items"]}
    assert cogfit(home, "export", ids["lasso"], ids["importance"], tmp_path / "study.zip", **service).returncode == 0
    repeat = cogfit(home, "run", tmp_path / "study.zip")
    assert sorted(repeat.stdout.splitlines()[:-1]) == [f"{task}: identical" for task in sorted(ids)], repeat.stderr
