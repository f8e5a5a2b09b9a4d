"""The built-in atlas, and uploaded ones."""

import numpy as np
import pytest

from cogfit_science.brain import atlas
from cogfit_science.files.table import ReadOptions
from cogfit_science.uploads import read_upload
from tests.science.brain.scans import NAMES, cohort, connectome, edge_values, names, partial, series
from tests.science.helpers import read_rows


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


def test_an_uploaded_atlas_names_the_networks_by_name_or_in_order():
    table = "index\tlabel\tnetwork_label\n" + "".join(
        f"{k}\t{name}\t{'aabBbB'[k]}\n" for k, name in enumerate(NAMES[::-1])
    )
    job = connectome(cohort(2), atlas=table.encode(), drop_networks=["B"])
    assert (names(job), edge_values(job)[0, 0]) == (["M1-V1"], pytest.approx(partial(np.corrcoef(series(0).T))[4, 5]))
    assert "matched in order" in connectome(cohort(2), atlas=table.replace("PCC", "pCC").encode()).warnings[0]
