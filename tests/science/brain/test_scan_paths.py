"""Which files are scans, and whose."""

import pytest

from cogfit_science.brain.scan_paths import find_scans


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
        (["s1.txt", "s1_b.txt"], None, {"s1": 1, "s1_b": 1}),
        (["NYU_0050952_rois_cc200.1D"], None, {"0050952": 1}),
        (["ann_pre.txt", "ann_post.txt", "bo_pre.txt", "x.csv"], "{participant}_*.txt", {"ann": 2, "bo": 1}),
        (["sub-1_timeseries.tsv", "sub-1_relmat.tsv", "sub-1_desc-confounds_timeseries.tsv"], None, {"sub-1": 1}),
    ],
)
def test_scans_are_grouped_by_whose_they_are(paths, pattern, owners):
    assert {name: len(files) for name, files in find_scans(paths, pattern, False).files.items()} == owners
