import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_science.files import archive
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.uploads import read_upload
from tests.hcp_files import tab_files, tarred, zipped

MODEL = {"name": "actr_zero_back"}
FIRST = "100001/MNINonLinear/Results/tfMRI_WM_RL/WM_run1_TAB.txt"


@pytest.fixture(scope="module")
def trials():
    return run_job("simulate", model=MODEL, participants=2, values={"lapse": 0.1}).tables["trials"]


def fit(data, **fields):
    return run_job("fit", data=data, model=MODEL, select={"above_chance": False}, **fields)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pack", [zipped, tarred, lambda files: tarred(files, "w"), lambda files: tarred(files, "w:xz")]
)
@pytest.mark.parametrize(
    "path",
    [
        "HCP/{id}/MNINonLinear/Results/tfMRI_WM_RL/WM_run{run}_TAB.txt",
        "{id}/unprocessed/3T/tfMRI_WM_LR/LINKED_DATA/EPRIME/{id}_3T_WM_run{run}_TAB.txt",
        "./export 202403/{id}_WM_run{run}_TAB.txt",
        "data\\{id}\\wm_run{run}_tab.TXT",
    ],
)
def test_an_archive_gives_the_result_of_the_clean_table(trials, pack, path):
    files = dict(reversed(tab_files(trials, path).items())) | {"README.md": b"?", "__MACOSX/._WM_run1_TAB.txt": b"\0"}
    packed, clean = fit(pack(files)), fit(trials)
    assert packed.tables["fits"]["participant"].to_pylist() == ["100001", "100002"]
    estimates = (job.tables["estimates"]["estimate"].to_numpy() for job in (packed, clean))
    np.testing.assert_allclose(*estimates, atol=1e-4)
    assert [warning.replace("'10000", "'") for warning in packed.warnings] == clean.warnings


def test_files_in_bids_folders_are_their_subjects(trials):
    files = tab_files(trials, "sub-{id}/ses-01/func/WM_run{run}_TAB.txt")
    assert fit(zipped(files)).tables["fits"]["participant"].to_pylist() == ["sub-100001", "sub-100002"]


def test_the_second_run_comes_a_day_later_however_long_it_waited_for_the_scanner(trials):
    files, second = tab_files(trials), FIRST.replace("run1", "run2")
    rows = [line.split("\t") for line in files[second].decode().splitlines()]
    later = [
        [str(int(cell) + 310_000) if k in (6, 7) and cell.isdigit() else cell for k, cell in enumerate(row)]
        for row in rows
    ]
    waited = files | {second: "\n".join(map("\t".join, later))}
    assert fit(zipped(waited)).tables["trials"]["onset"] == fit(zipped(files)).tables["trials"]["onset"]


def test_a_go_no_go_task_is_refused_as_one(trials):
    frame = trials.to_pandas()
    frame.loc[frame.response == "nontarget", ["response", "rt"]] = None
    with pytest.raises(InputError, match="go/no-go task, where withholding is right"):
        run_job("fit", data=frame.to_csv().encode(), model=MODEL)


def test_every_row_of_every_file_is_accounted_for(trials):
    files = tab_files(trials)
    job = fit(zipped(files))
    places = [(row["file"], row["row"]) for table in ("trials", "excluded") for row in job.rows(table)]
    assert sorted(places) == [(name, row) for name in sorted(files) for row in range(2, files[name].count(b"\n") + 1)]
    assert {row["reason"] for row in job.rows("excluded")} == {
        f"not a zero-back event ({k})" for k in ("2-back", "other")
    }
    assert job.tables["trials"]["rt"].null_count == trials["rt"].null_count > 16


def test_utf_16_and_a_second_copy_change_nothing(trials):
    files = tab_files(trials)
    again = {
        name.replace("MNINonLinear", "unprocessed"): text.decode().encode("utf-16") for name, text in files.items()
    }
    assert fit(zipped(files | again)).tables["estimates"] == fit(zipped(files)).tables["estimates"]


def test_a_press_of_a_third_button_is_a_miss(trials):
    files = tab_files(trials)
    job = fit(zipped(files | {FIRST: files[FIRST].replace(b"\t2\t", b"\t4\t", 1)}))
    assert job.tables["trials"]["rt"].null_count == trials["rt"].null_count + 1
    assert "neither key" in job.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"Stim.RESP", b"Answer", "missing: 'Stim.RESP'"),
        (b"\t36500\t", b"\t33000\t", "Row 49, column 'onset': '33000' is not after"),
        (b".png\t\t31500", b".bmp\t\t31500", "disagrees with the items"),
        (b"Cue0BackPROC", b"Nothing", "Row 48, column 'kind': 'stimulus' comes before any cue"),
    ],
)
def test_a_fault_is_placed_in_its_file(trials, old, new, words):
    files = tab_files(trials)
    with pytest.raises(InputError, match=f"In '{FIRST}': .*{words}"):
        fit(zipped(files | {FIRST: files[FIRST].replace(old, new, 1)}))


def test_people_who_cannot_be_told_apart_are_refused(trials):
    files = tab_files(trials, "{id}/eprime files/WM_run{run}_TAB.txt")
    assert fit(zipped(files)).tables["fits"]["participant"].to_pylist() == ["100001", "100002"]
    with pytest.raises(InputError, match="both are run 1 of 'x'"):
        fit(zipped({name.replace("10000", "p").replace("eprime files", "x"): text for name, text in files.items()}))


def test_a_lone_file_is_told_to_come_in_an_archive(trials):
    with pytest.raises(InputError, match="zip or tar"):
        fit(tab_files(trials)[FIRST])


def test_an_archive_past_a_limit_is_refused(trials, monkeypatch):
    with pytest.raises(InputError, match="over the limit of 16 MiB"):
        fit(zipped({FIRST: bytes(17 << 20)}))
    monkeypatch.setattr(archive, "MOST_MEMBERS", 3)
    with pytest.raises(InputError, match="limits of 3 files"):
        fit(tarred(tab_files(trials)))


@pytest.mark.slow
@given(pack=st.sampled_from([zipped, tarred]), place=st.floats(0, 0.999), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_archive_is_read_whole_or_refused(trials, pack, place, byte, cut):
    content = bytearray(pack(tab_files(trials)))
    whole = read_upload(bytes(content), ReadOptions()).cells
    position = int(place * len(content))
    content[position : None if cut else position + 1] = [byte]
    try:
        cells = read_upload(bytes(content), ReadOptions()).cells
    except InputError:
        return
    assert cells == whole
