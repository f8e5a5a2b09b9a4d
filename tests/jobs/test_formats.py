import io

import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.formats import read_cells, write_cells, write_parquet


@pytest.mark.parametrize("columns", [3, 1200])
@pytest.mark.parametrize("write", [write_cells, lambda cells, sink: write_parquet([cells], sink)], ids=["now", "0.1.0"])
def test_a_datasets_cells_come_back_whole_however_they_were_stored(write, columns):
    edges = {f"edge {k}": row for k, row in enumerate(np.random.default_rng(0).normal(size=(columns, 2)))}
    cells = pa.table({"participant": ["é", None]} | edges, metadata={"header": "true"})
    write(cells, sink := io.BytesIO())
    assert read_cells(sink.getvalue()).equals(cells, check_metadata=True)
