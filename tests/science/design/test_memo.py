import numpy as np

from cogfit_science.design.memo import Placed, once


def test_trials_keep_a_result_but_a_copy_with_other_columns_does_not():
    def total(trials):
        return once(trials, "total", lambda: [trials["rt"].sum()])

    trials = Placed({"rt": np.array([1.0, 2.0])})
    assert total(trials) is total(trials)
    assert total(trials | {"rt": np.array([5.0, 6.0])}) == [11]
    assert total(trials) == [3]
