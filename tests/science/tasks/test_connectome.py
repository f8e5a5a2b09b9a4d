"""What the task `connectome` settles for a whole cohort, and what it refuses."""

import io

import numpy as np
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.hcp_files import zipped
from tests.science.brain.scans import (
    MATRICES,
    NAMES,
    binary,
    cohort,
    connectome,
    edge_values,
    names,
    partial,
    series,
    text,
)
from tests.science.reporting.drawn import panel


def test_the_awkward_real_scans_are_shrunk_and_their_flat_regions_named(shared):
    files = {path.name: path.read_bytes() for path in (shared / "data/brain/abide/awkward").iterdir()}
    flat = np.any([np.ptp(np.loadtxt(io.BytesIO(content)), axis=0) == 0 for content in files.values()], axis=0)
    job = run_job("connectome", data=zipped(files))
    assert [row["status"] == "unusable" for row in job.rows("regions")] == flat.tolist()
    assert flat.any()
    assert all(0 < row["shrinkage"] < 1 for row in job.rows("quality"))
    assert np.abs(edge_values(job)).max() < 1


def test_the_figure_has_the_mean_matrices_with_the_regions_in_order_of_network():
    scan = np.random.default_rng(0).standard_normal((50, 4))
    atlas = b"region,network\na,Visual\nb,Motor\nc,Visual\nd,Motor"
    job = run_job("connectome", data=zipped({"7.npy": binary(np.save, scan)}), atlas=atlas)
    pearson, off_diagonal = np.corrcoef(scan.T[[1, 3, 0, 2]]), ~np.eye(4, dtype=bool)
    for title, expected in (("Pearson correlation", pearson), ("Partial correlation", partial(pearson))):
        axes = panel(job, "connectome", title=title)
        assert axes.images[0].get_array()[off_diagonal].tolist() == pytest.approx(expected[off_diagonal])
        assert [text.get_text() for text in axes.texts[:2]] == ["Motor", "Visual"]


def test_networks_are_dropped_after_partialling_on_every_region():
    scan = np.random.default_rng(0).standard_normal((800, 264))
    job = run_job(
        "connectome", data=zipped({"7.npy": binary(np.save, scan.T)}), preset="rice_stocco_2021", fisher_z=True
    )
    kept = np.flatnonzero([row["status"] == "kept" for row in job.rows("regions")])
    assert (len(kept), len(names(job)), names(job)[0], job.spec["regions_in"]) == (219, 23_871, "13-14", "rows")
    expected = partial(np.corrcoef(scan.T))[np.ix_(kept, kept)][np.triu_indices(219, 1)]
    assert edge_values(job)[0] == pytest.approx(np.arctanh(expected), abs=1e-12)
    assert job.tables["mean_edges"]["partial"].to_numpy() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("is_filled_in", [True, False])
def test_censored_volumes_stay_out(is_filled_in):
    values, is_outlier = np.random.default_rng(0).standard_normal((60, 4)), np.arange(60) % 5 == 0

    def tsv(rows, header):
        return binary(lambda file: np.savetxt(file, rows, delimiter="\t", header=header, comments=""))

    files = {
        "sub-1_task-rest_seg-A_timeseries.tsv": tsv(values[is_filled_in | ~is_outlier], "a\tb\tc\td"),
        "sub-1_task-rest_outliers.tsv": tsv(is_outlier, "framewise_displacement"),
        "sub-1_task-rest_run-2_outliers.tsv": tsv(~is_outlier, "framewise_displacement"),
    }
    job = run_job("connectome", data=zipped(files), kind="pearson")
    assert job.rows("quality")[0]["n_volumes"] == 48
    assert edge_values(job)[0] == pytest.approx(np.corrcoef(values[~is_outlier].T)[np.triu_indices(4, 1)], abs=1e-6)


def spoiled(seed, region, value):
    scan = series(seed)
    scan[:, region] = scan[:, 0] if value is None else value
    return text(scan, NAMES)


@pytest.mark.parametrize("odd", [0, 5])
def test_one_rule_of_shrinkage_holds_for_everyone_wherever_the_short_scan_comes(odd):
    assert {row["shrinkage"] for row in connectome(cohort()).rows("quality")} == {0}
    for content in (text(series(0, 5), NAMES), spoiled(0, 3, None)):
        files = cohort(**{f"s{odd}": content})
        job = connectome(files)
        assert np.array_equal(edge_values(job), edge_values(connectome(files, shrinkage="ledoit_wolf")))
        assert f"1 people ('sub-{odd}')" in job.warnings[0]
        assert "no inverse" in connectome(files, shrinkage="none").rows("excluded")[0]["reason"]
    assert "L-Amy = mPFC" in job.warnings[1]


@pytest.mark.parametrize("odd", [0, 5])
def test_a_rare_gap_costs_the_person_and_a_common_one_the_region(odd):
    lacking = [spoiled(odd, 2, 0), spoiled(odd, 2, np.nan), text(np.delete(series(odd), 2, 1), NAMES[:2] + NAMES[3:])]
    for content in lacking:
        rare = connectome(cohort(**{f"s{odd}": content}), kind="pearson")
        assert [(row["participant"], "'PCC'" in row["reason"]) for row in rare.rows("excluded")] == [
            (f"sub-{odd}", True)
        ]
        assert edge_values(rare).shape == (9, 15)
        common = connectome(cohort(**{f"s{odd}": content, "s7": spoiled(7, 2, 0)}))
        assert [row["region"] for row in common.rows("excluded")] == ["PCC"]
        assert edge_values(common)[1] == pytest.approx(
            partial(np.corrcoef(np.delete(series(1), 2, 1).T))[np.triu_indices(5, 1)]
        )


def test_columns_align_by_name_and_censored_volumes_are_passed_over():
    gappy = np.insert(series(3), [0, 9], np.nan, axis=0)
    assert edge_values(connectome(cohort(s3=text(gappy[:, ::-1], NAMES[::-1])))) == pytest.approx(
        edge_values(connectome(cohort()))
    )


@pytest.mark.parametrize(
    ("files", "fields", "words"),
    [
        (
            {"1.txt": text(series(1)), "2.txt": text(series(2, regions=7))},
            {},
            "In '2.txt': It has 7 regions, but the first scan has 6",
        ),
        (cohort(s4=text(series(1), list("abcdef"))), {}, "In 'sub-4.tsv': It has regions that the first scan lacks"),
        (cohort(s4=text(series(1), ["V1", *NAMES[1:]])), {}, "More than one region is named 'V1'"),
        (
            cohort(s4=text(series(1), NAMES).replace(b"\r\n", b"x\r\n", 3).replace(b"M1x", b"M1")),
            {},
            "In 'sub-4.tsv': Row 2: .*x' is not a number",
        ),
        (cohort(s4=text(series(1), NAMES)[:-25]), {}, "Row 41: it has . cells, but the others have 6"),
        (cohort(s4=b"#DIV/0!\t1\n1.5\t2\n3\t1"), {}, "Row 1: '#DIV/0!' is not a number"),
        (cohort(s4=text(series(1), NAMES) + b"Mean\t1\t1\t1\t1\t1"), {}, "Row 42: 'Mean' is not a number"),
        (cohort(s4=b"\n"), {}, "In 'sub-4.tsv': The file is empty"),
        (cohort(s4=MATRICES["sub-{}_relmat.tsv"](np.eye(6))), {}, "holds a matrix, not a time series"),
        (cohort(), {"kind": "matrix"}, "is no matrix"),
        (cohort(), {"atlas": "power2011"}, "6 regions, but the atlas has 264"),
        (cohort(), {"drop_networks": ["Visual"]}, "no networks"),
        (cohort(), {"files": "*.npy"}, "No scans were found"),
        ({"1.txt": text(series(1).T)}, {}, "'columns' or 'rows'"),
        ({"1.txt": text(3 * np.corrcoef(series(1).T))}, {"fisher_z": True}, "Fisher's z already"),
        ({"1.npy": binary(np.save, np.array([{}]))}, {}, "cannot be read .*pickle"),
        ({"1.npy": binary(np.save, np.ones((3, 4, 5)))}, {}, r"shape \(3, 4, 5\)"),
        ({"1.npz": binary(np.savez, a=series(1), b=series(2))}, {}, "one table .* 'a', 'b'"),
        ({"1.mat": b"MATLAB 7.3 MAT-file"}, {}, "MATLAB file cannot be read"),
        ({"1.ptseries.nii": b"nothing"}, {}, "cannot be read"),
        ({f"sub-1_seg-{k}_timeseries.tsv": k for k in "AB"}, {}, r'several kinds.*"sub-\*_seg-A_timeseries.tsv"'),
    ],
)
def test_scans_that_cannot_be_used_are_refused_by_name(files, fields, words):
    with pytest.raises(InputError, match=words):
        run_job("connectome", data=zipped(files), **fields)


def test_weights_do_not_carry_over_to_edges_of_another_kind():
    files, ages = cohort(12), "id,age\n" + "".join(f"{k},{k * k}\n" for k in range(12))
    learned = run_job(
        "lasso",
        features={"data": (connectome(files), "edges")},
        outcome={"data": ages.encode(), "column": "age"},
        lambdas=[1],
        outer_folds=0,
    )
    with pytest.raises(InputError, match="kind 'partial', but these have 'pearson'"):
        run_job("predict", job=learned, features={"data": (connectome(files, kind="pearson"), "edges")})
    assert (
        "differ"
        in run_job("predict", job=learned, features={"data": (connectome(files, shrinkage=0.1), "edges")}).warnings[0]
    )
    with pytest.raises(InputError, match="only the task connectome"):
        run_job("fit", data=zipped(files), model={"name": "actr_lba"})
