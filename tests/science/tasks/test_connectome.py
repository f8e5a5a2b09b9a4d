import csv
import io
import json
import zipfile

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from nibabel import cifti2
from sklearn.covariance import ledoit_wolf

from cogfit_jobs.in_process import run_job
from cogfit_science.brain import atlas, edges
from cogfit_science.brain.scan_paths import find_scans
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.uploads import read_upload
from tests.hcp_files import tarred, zipped
from tests.science.helpers import read_rows

NAMES = ["L-Amy", "R Amy", "PCC", "mPFC", "V1", "M1"]
UPPER = np.triu_indices(6, 1)


def series(seed, volumes=40, regions=6):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal((volumes, regions)) @ rng.standard_normal((regions, regions)) + 100).round(4)


def partial(correlations):
    precision = np.linalg.inv(correlations)
    return -precision / np.sqrt(np.outer(*[np.diag(precision)] * 2))


def text(values, header=None, labels=None, delimiter="\t", **options):
    writer = csv.writer(sink := io.StringIO(), delimiter=delimiter, **options)
    rows = values.tolist() if labels is None else [[a, *b] for a, b in zip(labels, values.tolist(), strict=True)]
    writer.writerows([header] * bool(header) + rows)
    return sink.getvalue().replace("nan", "n/a").encode()


def binary(save, *arguments, **named):
    save(sink := io.BytesIO(), *arguments, **named)
    return sink.getvalue()


def cifti(values):
    one = [(name, cifti2.BrainModelAxis.from_surface([k], 6, "cortex_left")) for k, name in enumerate(NAMES)]
    parcels = cifti2.ParcelsAxis.from_brain_models(one)
    return cifti2.Cifti2Image(
        values, (parcels if len(values) == 6 else cifti2.SeriesAxis(0, 1, len(values)), parcels)
    ).to_bytes()


def connectome(files, /, **fields):
    return run_job("connectome", data=zipped(files), **fields)


def found(job):
    return edges.as_matrix(job.tables["edges"]["edges"])


def names(job):
    return edges.names(edges.layout_of(job.tables["edges"].schema).regions)


QUOTED = {"quoting": csv.QUOTE_NONNUMERIC}
SERIES = {
    "sub-{}/ses-1/func/sub-{}_task-rest_seg-A_timeseries.tsv": lambda x: text(x, NAMES),
    "r/{}.txt": lambda x: text(x, NAMES, map(str, range(1, 41)), " ", **QUOTED),
    "r/{}.csv": lambda x: text(x, ["", *NAMES], map(str, range(1, 41)), ",", **QUOTED),
    "pandas_{}.csv": lambda x: text(x, ["", *range(6)], range(40), ","),
    "numbered_{}.csv": lambda x: text(x, list(range(1, 7)), delimiter=","),
    "timed_{}.csv": lambda x: text(x, ["Time", *NAMES], np.arange(40) * 0.72, ","),
    "excel {}.csv": lambda x: ("Scan;;;;;\n" + text(x, NAMES, delimiter=";").decode().replace(".", ",")).encode(
        "utf-16"
    ),
    "NYU_00{}_rois_ho.1D": lambda x: text(x, [f"#{k}" for k in range(10, 16)]).replace(b"\r", b"\t"),
    "node_timeseries/{}.txt": lambda x: binary(np.savetxt, x, "%14.6e", header="made by a script"),
    "by_rows_{}.tsv": lambda x: text(x.T, labels=NAMES),
    "{}/rest.npy": lambda x: binary(np.save, x),
    "{}.npz": lambda x: binary(np.savez, series=x, tr=0.72),
    "ROISignals_{}.mat": lambda x: binary(scipy.io.savemat, {"ROISignals": x, "TR": 2.0, "name": "x"}),
    "{}_rest.ptseries.nii": cifti,
}
MATRICES = {
    "sub-{}_relmat.tsv": lambda m: text(m, ["Node", *NAMES], NAMES),
    "shuffled_{}.csv": lambda m: text(m[::-1], NAMES, NAMES[::-1], ",", **QUOTED),
    "{}.txt": lambda m: binary(np.savetxt, np.where(np.eye(6), np.inf, m)),
    "lower_{}.npy": lambda m: binary(np.save, np.tril(m, -1)),
    "{}.mat": lambda m: binary(scipy.io.savemat, {"Z": np.where(np.eye(6), np.nan, m)}),
    "{}.pconn.nii": cifti,
}
JUNK = {
    "README.txt": b"Scans",
    "participants.tsv": b"id\n1",
    "__MACOSX/._a.txt": b"\0",
    ".DS_Store": b"\0",
    "a.json": b"{}",
}


@pytest.mark.parametrize("path", [*SERIES, *MATRICES])
def test_every_layout_gives_the_same_edges(path):
    expected = [partial(np.corrcoef(series(seed).T)) for seed in (51, 52)]
    contents = map(SERIES[path], map(series, (51, 52))) if path in SERIES else map(MATRICES[path], expected)
    files = {path.replace("{}", str(seed)): content for seed, content in zip((51, 52), contents, strict=True)}
    job = run_job("connectome", data=tarred(files | JUNK))
    assert found(job) == pytest.approx(np.array([matrix[UPPER] for matrix in expected]), abs=1e-10)
    assert [name.removeprefix("sub-").lstrip("0") for name in job.tables["edges"]["participant"].to_pylist()] == [
        "51",
        "52",
    ]
    assert job.spec["kind"] == ("partial" if path in SERIES else "matrix")
    assert {row["file"] for row in job.rows("excluded")} == {"README.txt", "participants.tsv", "a.json"}


def test_hcps_flattened_matrices_take_their_ids_from_a_second_file():
    matrices = np.array([np.corrcoef(series(seed).T) for seed in range(3)])
    files = {f"netmats/d6/netmats{k}.txt": binary(np.savetxt, k * matrices.reshape(3, -1)) for k in (1, 2)}
    files["subjectIDs.txt"] = b"100307\n100206\n100408\n"
    job = run_job("connectome", data=zipped(files), files="netmats2.txt")
    assert found(job) == pytest.approx(2 * matrices[:, *UPPER])
    assert job.tables["edges"]["participant"].to_pylist() == ["100307", "100206", "100408"]
    for wrong, words in (
        (files, "One netmats file"),
        (dict([*files.items()][1:]) | {"subjectIDs.txt": b"1 2"}, "3 matrices, but there are 2 ids"),
    ):
        with pytest.raises(InputError, match=words):
            run_job("connectome", data=zipped(wrong))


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
    assert {name: len(own) for name, own in find_scans(paths, pattern, False).files.items()} == owners


def test_the_real_scan_matches_its_reference(shared):
    reference = json.loads((shared / "reference/lasso/abide_partial_correlation.json").read_text())
    content = zipfile.ZipFile(shared / "data/brain/abide/nyu_rois_ho.zip").read(reference["file"])
    for fields, key in (
        ({"kind": "pearson"}, "pearson"),
        ({"shrinkage": "none"}, "partial_exact"),
        ({"shrinkage": reference["corpcor_lambda"]}, "partial_corpcor_shrink"),
    ):
        assert found(run_job("connectome", data=content, **fields))[0] == pytest.approx(reference[key], abs=1e-8)


def test_the_awkward_real_scans_are_shrunk_and_their_flat_regions_named(shared):
    files = {path.name: path.read_bytes() for path in (shared / "data/brain/abide/awkward").iterdir()}
    flat = np.any([np.ptp(np.loadtxt(io.BytesIO(content)), axis=0) == 0 for content in files.values()], axis=0)
    job = run_job("connectome", data=zipped(files))
    assert [row["status"] == "unusable" for row in job.rows("regions")] == flat.tolist()
    assert flat.any()
    assert all(0 < row["shrinkage"] < 1 for row in job.rows("quality"))
    assert np.abs(found(job)).max() < 1


def test_the_built_in_atlas_is_the_reference(shared):
    rows = read_rows(shared / "reference/lasso/power2011.csv")
    theirs = atlas.read_atlas(read_upload((shared / "reference/lasso/power2011.csv").read_bytes(), ReadOptions()))
    assert theirs.drop_columns("network") == atlas.power2011().drop_columns("network")
    assert (
        len(
            {
                (row["network_id"], name)
                for row, name in zip(rows, atlas.power2011()["network"].to_pylist(), strict=True)
            }
        )
        == 14
    )


def test_networks_are_dropped_after_partialling_on_every_region():
    scan = np.random.default_rng(0).standard_normal((800, 264))
    job = run_job(
        "connectome", data=zipped({"7.npy": binary(np.save, scan.T)}), preset="rice_stocco_2021", fisher_z=True
    )
    kept = np.flatnonzero([row["status"] == "kept" for row in job.rows("regions")])
    assert (len(kept), len(names(job)), names(job)[0], job.spec["regions_in"]) == (219, 23_871, "13-14", "rows")
    expected = partial(np.corrcoef(scan.T))[np.ix_(kept, kept)][np.triu_indices(219, 1)]
    assert found(job)[0] == pytest.approx(np.arctanh(expected), abs=1e-12)
    assert job.tables["mean_edges"]["partial"].to_numpy() == pytest.approx(expected, abs=1e-12)


@given(st.lists(st.integers(4, 30), min_size=1, max_size=3), st.integers(0, 1000))
def test_runs_are_standardised_pooled_and_shrunk_as_scikit_learn_does(lengths, seed):
    runs = [series(seed + k, length) * (k + 1) for k, length in enumerate(lengths)]
    files = {f"sub-1_run-{k}.npy": binary(np.save, run) for k, run in enumerate(runs)}
    job = run_job("connectome", data=zipped(files), shrinkage="ledoit_wolf", regions_in="columns", kind="partial")
    covariance, shrinkage = ledoit_wolf(np.vstack([(run - run.mean(axis=0)) / run.std(axis=0) for run in runs]))
    assert found(job)[0] == pytest.approx(partial(covariance)[UPPER], abs=1e-9)
    assert (job.rows("quality")[0]["shrinkage"], job.rows("quality")[0]["n_volumes"]) == (
        pytest.approx(shrinkage),
        sum(lengths),
    )


def cohort(count=10, **changed):
    return {f"sub-{k}.tsv": changed.get(f"s{k}") or text(series(k), NAMES) for k in range(count)}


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
        assert np.array_equal(found(job), found(connectome(files, shrinkage="ledoit_wolf")))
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
        assert found(rare).shape == (9, 15)
        common = connectome(cohort(**{f"s{odd}": content, "s7": spoiled(7, 2, 0)}))
        assert [row["region"] for row in common.rows("excluded")] == ["PCC"]
        assert found(common)[1] == pytest.approx(
            partial(np.corrcoef(np.delete(series(1), 2, 1).T))[np.triu_indices(5, 1)]
        )


def test_columns_align_by_name_and_censored_volumes_are_passed_over():
    gappy = np.insert(series(3), [0, 9], np.nan, axis=0)
    assert found(connectome(cohort(s3=text(gappy[:, ::-1], NAMES[::-1])))) == pytest.approx(found(connectome(cohort())))


def test_an_uploaded_atlas_names_the_networks_by_name_or_in_order():
    table = "index\tlabel\tnetwork_label\n" + "".join(
        f"{k}\t{name}\t{'aabBbB'[k]}\n" for k, name in enumerate(NAMES[::-1])
    )
    job = connectome(cohort(2), atlas=table.encode(), drop_networks=["B"])
    assert (names(job), found(job)[0, 0]) == (["M1-V1"], pytest.approx(partial(np.corrcoef(series(0).T))[4, 5]))
    assert "matched in order" in connectome(cohort(2), atlas=table.replace("PCC", "pCC").encode()).warnings[0]


def test_an_asymmetric_matrix_is_averaged_and_reported():
    matrix = np.where(np.eye(6), np.nan, np.corrcoef(series(0).T))
    matrix[0, 1] += 0.2
    job = connectome({"1.npy": binary(np.save, matrix)})
    assert found(job)[0, 0] == pytest.approx(matrix[1, 0] + 0.1)
    assert "asymmetric, by up to 0.2" in job.warnings[0]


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
        ({"1.mat": b"MATLAB 7.3 MAT-file"}, {}, "-v7"),
        ({"1.ptseries.nii": b"nothing"}, {}, "cannot be read"),
        ({f"sub-1_seg-{k}_timeseries.tsv": b"" for k in "AB"}, {}, r'several kinds.*"\*_seg-A_\*.tsv"'),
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
