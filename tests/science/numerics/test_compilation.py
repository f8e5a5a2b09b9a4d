from cogfit_science.inference.optimise import profile, search
from cogfit_science.numerics.fingerprints import kernel_sources
from tests.science.helpers import TYPICAL, fitter, simulate


def test_the_cache_is_keyed_by_kernels_and_their_constants_but_not_by_readers():
    names = {file.name for file in kernel_sources()}
    assert {"kernel.py", "lognormal.py", "special.py", "layout.py", "descent.py", "protocol.py"} <= names
    assert "delimited.py" not in names


def test_no_spec_calls_for_a_second_compilation():
    for count in range(len(TYPICAL) + 1):
        fixed = {name: {"fixed": TYPICAL[name]} for name in list(TYPICAL)[:count]}
        fitter(starts=1 + count, **fixed)(simulate(50))
    for function in (search.search, search.describe, search.evaluate, profile.profile):
        assert len(function.signatures) == 1
