import subprocess
import sys

import numpy as np
import pytest

from cogfit_jobs.formats import pack, unpack
from cogfit_science.inference.bayes.records import NO_ITEMS, Attempt, Draws, Geometry, Point, Reparameterisation, Tuning
from cogfit_science.inference.bayes.rounds import RECORDS, Locating, Sampling
from cogfit_science.tasks.fitting.records import from_table, to_table


def stored(record, types=RECORDS):
    return from_table(unpack(pack({"record": to_table(record)}))["record"], types)


def test_a_round_comes_back_from_storage_with_its_types_shapes_and_values():
    floats = np.arange(24.0).reshape(2, 3, 4).swapaxes(0, 1)
    maps = Reparameterisation(floats, floats[0], np.empty((3, 0)))
    geometry = Geometry(maps, floats[0, 0], np.eye(2), NO_ITEMS, np.array([True, False]), np.array([1, 3]))
    kept = Draws(*[floats] * 8)._replace(diverging=floats > 5, n_steps=np.arange(3, dtype=np.uint64))
    tuning = Tuning(geometry, floats[1], Point(floats[2], floats, np.empty((3, 0))), steps=15)
    before = Sampling(tuning, 750, 1 - 0.15 / 3, "more draws", retries=1, earlier=Attempt(geometry, kept))
    after = stored(before)
    np.testing.assert_equal(after, before)
    assert type(after.tuning.geometry.reparameterisation) is Reparameterisation
    assert [(array.dtype, array.flags.writeable) for array in after.earlier.chains] == [
        (array.dtype, True) for array in kept
    ]
    assert stored(before._replace(earlier=None)).earlier is None
    assert stored(Locating()) == Locating()


def test_only_the_records_that_a_method_lists_are_stored_and_built():
    with pytest.raises(TypeError, match="Locating/evaluations"):
        to_table(Locating(print))
    with pytest.raises(KeyError, match="Locating"):
        stored(Locating(), [Sampling])


@pytest.mark.parametrize("method", ["map", "bayes"])
def test_planning_a_fit_does_not_load_numba(method):
    script = f"""
import sys
from cogfit_science.files.table import ReadOptions
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fit.task import plan
from cogfit_science.tasks.protocol import Inputs
from cogfit_science.uploads import read_upload

data = read_upload(b"participant,rt,correct\\n" + b"a,0.5,1\\nb,0.6,1\\n" * 20, ReadOptions())
spec = FitSpec(task="fit", seed=1, data="ds_given", model=dict(name="lnr"), method=dict(name={method!r}))
print(len(plan(spec, Inputs(dict(data=data)))[1].units), "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1", "False"]
