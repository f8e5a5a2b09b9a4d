"""Which files are scans, and whose."""

import io
import json

import pytest

from cogfit_science.brain.scan_paths import find_scans
from cogfit_science.files.archive import Archive
from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped


def archive(files):
    return Archive(io.BytesIO(zipped(files)))


def find(paths, pattern=None):
    return find_scans(archive({path: path for path in paths}), pattern, False)


@pytest.mark.parametrize(
    ("paths", "pattern", "owners"),
    [
        (
            ["a/100307/rfMRI_REST1_LR.txt", "a/100307/rfMRI_REST2_RL.txt", "a/100408/rfMRI_REST1_LR.txt"],
            None,
            {"100307": 2, "100408": 1},
        ),
        (["p1/p1_run1.csv", "p1/p1_run2.csv", "p2/p2_run1.csv"], None, {"p1": 2, "p2": 1}),
        (["CMU_a_0050642_rois.1D", "NYU_0050952_rois.1D"], None, {"CMU_a_0050642": 1, "NYU_0050952": 1}),
        (["control/01.txt", "patient/01.txt"], None, {"control": 1, "patient": 1}),
        (
            ["sub-1/ses-a/func/x.tsv", "sub-1/ses-b/func/x.tsv", "sub-2/ses-a/func/x.tsv"],
            None,
            {"sub-1": 2, "sub-2": 1},
        ),
        ([f"sub-1_{kind}relmat.tsv" for kind in ("", "desc-26volumes_")], None, {"sub-1": 1}),
        ([f"sub-1_{run}timeseries.tsv" for run in ("", "run-1_", "run-2_")], None, {"sub-1": 2}),
        (["NYU_0050952_rois_cc200.1D"], None, {"0050952": 1}),
        (["ann_pre.txt", "ann_post.txt", "bo_pre.txt", "x.csv"], "{participant}_*.txt", {"ann": 2, "bo": 1}),
        (["sub-1_timeseries.tsv", "sub-1_relmat.tsv", "sub-1_desc-confounds_timeseries.tsv"], None, {"sub-1": 1}),
    ],
)
def test_scans_are_grouped_by_whose_they_are(paths, pattern, owners):
    assert {name: len(files) for name, files in find(paths, pattern).files.items()} == owners


@pytest.mark.parametrize(
    "paths",
    [
        [f"s{k}_{kind}.txt" for k in (1, 2) for kind in ("rest", "movie")],
        [f"{pipeline}/NYU_005095{k}_rois.1D" for k in (1, 2) for pipeline in ("filt_global", "nofilt")],
        [f"{pipeline}/sub-{k}/sub-{k}_timeseries.tsv" for k in (1, 2) for pipeline in ("a", "b")],
        [f"sub-{k}_reg-{reg}_timeseries.1D" for k in (1, 2) for reg in ("36P", "aCompCor")],
        [f"resultsROI_Subject00{k}_Condition00{c}.mat" for k in (1, 2) for c in (1, 2)],
    ],
)
def test_two_kinds_are_refused_with_a_pattern_that_picks_one(paths):
    with pytest.raises(InputError, match="several kinds") as refusal:
        find(paths)
    pattern = json.loads(str(refusal.value).partition('"files": ')[2][:-1])
    assert list(map(len, find(paths, pattern).files.values())) == [1, 1]


def test_a_copy_of_a_scan_is_passed_over():
    scans = find_scans(archive({"s1.txt": "a", "s1 (1).txt": "a", "old/s2.txt": "b", "s2.txt": "b"}), None, False)
    assert (scans.files, scans.passed_over) == ({"s1": ["s1.txt"], "s2": ["s2.txt"]}, ["old/s2.txt", "s1 (1).txt"])
